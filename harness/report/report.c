#include "harness/report/report.h"

#include "harness/system/message.h"

void report_outputs_clear(struct report_outputs *outputs)
{
    g_free(outputs->html);
    g_free(outputs->junit);
    g_free(outputs->markdown);
    g_free(outputs->json);
}

GOptionEntry *report_option_entries(struct report_outputs *outputs)
{
    const GOptionEntry entries[] = {
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &outputs->html, "Write one self-contained page", "FILE"},
        {"junit", 0, 0, G_OPTION_ARG_FILENAME, &outputs->junit, "Write JUnit XML", "FILE"},
        {"markdown", 0, 0, G_OPTION_ARG_FILENAME, &outputs->markdown, "Write a summary for CI", "FILE"},
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &outputs->json, "Write the results", "FILE"},
        {0},
    };

    return g_memdup2(entries, sizeof entries);
}

static bool is_same_path(const char *left, const char *right)
{
    g_autofree char *full_left = g_canonicalize_filename(left, NULL);
    g_autofree char *full_right = g_canonicalize_filename(right, NULL);

    return strcmp(full_left, full_right) == 0;
}

static unsigned count_uses(const struct report_outputs *outputs, const char *path)
{
    const char *paths[] = {outputs->html, outputs->junit, outputs->markdown, outputs->json};
    unsigned uses = 0;

    for (size_t i = 0; path && i < G_N_ELEMENTS(paths); i++)
        uses += paths[i] && is_same_path(paths[i], path);
    return uses;
}

bool report_outputs_have(const struct report_outputs *outputs, const char *path)
{
    return count_uses(outputs, path) > 0;
}

bool report_outputs_check(const struct report_outputs *outputs, GError **error)
{
    const char *paths[] = {outputs->html, outputs->junit, outputs->markdown};

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (count_uses(outputs, paths[i]) > 1)
            return fail(error, "two outputs would both be written to '%s'", paths[i]);
    return true;
}

static bool write_and_free(const char *path, char *text, GError **error)
{
    g_autofree char *owned = text;

    return owned && text_write(path, owned, error);
}

bool report_write(const struct report_outputs *outputs, json_t *results, GError **error)
{
    return (!outputs->json || json_write(outputs->json, results, error)) &&
           (!outputs->junit || write_and_free(outputs->junit, report_junit(results), error)) &&
           (!outputs->markdown || write_and_free(outputs->markdown, report_markdown(results), error)) &&
           (!outputs->html || write_and_free(outputs->html, report_html(results, error), error));
}
