#include "harness/views/flame/flame.h"

#include "harness/system/embed.h"
#include "harness/system/message.h"
#include "harness/views/stacks/graph.h"

EMBED(flame_template, "harness/views/flame/page/flame.html");
EMBED(flame_style, "harness/views/flame/page/flame.css");
EMBED(flame_script, "harness/views/flame/page/flame.js");

struct flame_page {
    struct name_options names;
    struct namer *namer; /* of the present input; NULL until it has a stack */
    GArray *chain;
    GPtrArray *graphs;
};

struct flame_page *flame_page_create(const struct name_options *names)
{
    struct flame_page *page = g_new(struct flame_page, 1);

    *page = (struct flame_page){
        .names = *names,
        .chain = chain_create(),
        .graphs = g_ptr_array_new_with_free_func((GDestroyNotify)call_graph_destroy),
    };
    return page;
}

void flame_page_destroy(struct flame_page *page)
{
    g_ptr_array_unref(page->graphs);
    g_array_unref(page->chain);
    g_free(page);
}

void flame_page_add(struct flame_page *page, size_t index, struct recording *recording,
                    const struct sample *sample, const struct stack *stack, const char *cause,
                    const char *module)
{
    if (!page->namer)
        page->namer = namer_create(&page->names);
    while (page->graphs->len <= index)
        g_ptr_array_add(page->graphs, call_graph_create(BY_NAME_INLINING_AND_MODULE));
    chain_fill(page->chain, recording, page->namer, sample, stack);
    call_graph_add(page->graphs->pdata[index], sample, page->chain, (const char *[]){cause, module, NULL});
}

void flame_page_end_input(struct flame_page *page)
{
    if (page->namer)
        namer_warn(page->namer);
    g_clear_pointer(&page->namer, namer_destroy);
}

static json_t *label_json(const struct label *label)
{
    static const char *const kinds[] = {[LABEL_FUNCTION] = "function",
                                        [LABEL_INLINED] = "inlined",
                                        [LABEL_KERNEL] = "kernel",
                                        [LABEL_HEADING] = "heading",
                                        [LABEL_BREAK] = "break"};

    return json_pack("{so so ss}", "text", json_text(label->text), "module", json_text(label->module), "kind",
                     kinds[label->kind]);
}

/* "nodes" has a depth, a label's number and a weight for each, callers first. The event itself is not one. */
static json_t *event_json(const struct node *event, json_t *labels)
{
    g_autoptr(GArray) visits = node_descendants(event, 0, ORDER_BY_LABEL);
    g_autoptr(GString) nodes = g_string_new(NULL);

    for (size_t i = 0; i < visits->len; i++) {
        const struct visit *visit = &g_array_index(visits, struct visit, i);
        const struct label *label = visit->node->label;

        if (json_is_null(json_array_get(labels, label->number)))
            json_array_set_new(labels, label->number, label_json(label));
        g_string_append_printf(nodes, "%s%u %zu %" PRIu64, i ? " " : "", visit->depth, label->number,
                               visit->node->total);
    }
    return json_pack("{so sI ss}", "name", json_text(event->label->text), "samples",
                     (json_int_t)event->sample_count, "nodes", nodes->str);
}

static json_t *profile_json(const struct call_graph *graph, const struct completeness *completeness)
{
    g_autoptr(GPtrArray) events = node_children(call_graph_root(graph), 0, ORDER_BY_LABEL);
    json_t *labels = json_array(), *list = json_array();

    while (json_array_size(labels) < call_graph_label_count(graph))
        json_array_append_new(labels, json_null());
    for (size_t i = 0; i < events->len; i++)
        json_array_append_new(list, event_json(events->pdata[i], labels));
    return json_pack("{so so so}", "completeness", part_to_json(completeness), "labels", labels, "events",
                     list);
}

/* Without a "<", no user's text can end the element that holds it. In JSON, one is always inside a string. */
static void append_data(GString *text, const char *json)
{
    for (; *json; json++) {
        if (*json == '<')
            g_string_append(text, "\\u003c");
        else
            g_string_append_c(text, *json);
    }
}

bool flame_page_write(const struct flame_page *page, const struct results *results, const char *path,
                      GError **error)
{
    g_autoptr(json_t) profiles = json_array();

    list_foreach (const struct completeness, entry, results->completeness)
        json_array_append_new(profiles, profile_json(page->graphs->pdata[entry_index], entry));

    g_autofree char *json = json_dumps(profiles, JSON_COMPACT);
    g_autoptr(GString) data = g_string_new(NULL), text = g_string_new(flame_template);

    if (!json)
        return fail(error, "there is not enough memory for the page");
    append_data(data, json);
    g_string_replace(text, "@VERSION@", UNWINDIFF_VERSION, 1);
    g_string_replace(text, "@STYLE@", flame_style, 1);
    g_string_replace(text, "@SCRIPT@", flame_script, 1);
    /* Last, because users' text may hold one of the other markers. */
    g_string_replace(text, "@DATA@", data->str, 1);
    return text_write(path, text->str, error);
}
