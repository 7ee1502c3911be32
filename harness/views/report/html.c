/*
 * One self-contained page. The results go into it as compressed JSON in base64, which keeps a whole
 * suite's report small and leaves no user's text in the markup; page/report.js sets it as text nodes.
 */
#include <zlib.h>

#include "harness/system/embed.h"
#include "harness/system/message.h"
#include "harness/views/report/places.h"
#include "harness/views/report/report.h"

EMBED(page_template, "harness/views/report/page/report.html");
EMBED(page_style, "harness/views/report/page/report.css");
EMBED(page_model, "harness/views/report/page/model.js");
EMBED(page_details, "harness/views/report/page/details.js");
EMBED(page_command, "harness/views/report/page/command.js");
EMBED(page_address, "harness/views/report/page/address.js");
EMBED(page_overview, "harness/views/report/page/overview.js");
EMBED(page_audits, "harness/views/report/page/audits.js");
EMBED(page_groups, "harness/views/report/page/groups.js");
EMBED(page_script, "harness/views/report/page/report.js");

/* Range lists are most of a large run's results, and the page has no use for them. */
static void drop_ranges(const json_t *holders)
{
    json_t *holder, *finding;
    size_t i, j;

    json_array_foreach (holders, i, holder) {
        json_object_del(holder, "correct_ranges");
        json_object_del(holder, "right_values");
        json_object_del(holder, "ranges");
        json_object_del(holder, "features");
        json_object_del(holder, "passed_steps");
        json_array_foreach (json_object_get(holder, "findings"), j, finding) {
            json_object_del(finding, "ranges");
            json_object_del(finding, "steps");
        }
    }
}

static char *pack(const json_t *document, GError **error)
{
    g_autofree char *text = json_dumps(document, JSON_COMPACT);
    uLongf size = text ? compressBound(strlen(text)) : 0;
    g_autofree Bytef *packed = g_malloc(size);

    if (!text || compress2(packed, &size, (const Bytef *)text, strlen(text), Z_BEST_COMPRESSION) != Z_OK) {
        set_error(error, "there is not enough memory for the page");
        return NULL;
    }
    return g_base64_encode(packed, size);
}

char *report_html(const struct results *results, GError **error)
{
    g_autofree char *markdown = report_markdown(results);
    g_autofree char *summary = g_markup_escape_text(markdown, -1);
    g_autoptr(json_t) document = part_to_json(results);
    const char *name;
    json_t *changes;

    /* The page has "groups" of its own. */
    if (results->groups)
        json_object_set(document, "bugs", json_object_get(document, "groups"));
    if (!report_add_places(results, document, error))
        return NULL;
    drop_ranges(json_object_get(document, "runs"));
    drop_ranges(json_object_get(document, "cfi"));
    drop_ranges(json_object_get(document, "bugs"));
    json_object_foreach (json_object_get(document, "baseline"), name, changes)
        drop_ranges(changes);

    g_autofree char *data = pack(document, error);
    g_autofree char *script = g_strconcat(page_model, page_details, page_command, page_address, page_overview,
                                          page_audits, page_groups, page_script, NULL);

    if (!data)
        return NULL;

    GString *page = g_string_new(page_template);

    g_string_replace(page, "@VERSION@", UNWINDIFF_VERSION, 1);
    g_string_replace(page, "@STYLE@", page_style, 1);
    g_string_replace(page, "@SCRIPT@", script, 1);
    g_string_replace(page, "@DATA@", data, 1);
    /* Last, because users' text may hold one of the other markers. */
    g_string_replace(page, "@SUMMARY@", summary, 1);
    return g_string_free(page, false);
}
