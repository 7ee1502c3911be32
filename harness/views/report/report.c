#include "harness/views/report/report.h"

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

bool report_outputs_have(const struct report_outputs *outputs, const char *path)
{
    return g_strcmp0(outputs->html, path) == 0 || g_strcmp0(outputs->junit, path) == 0 ||
           g_strcmp0(outputs->markdown, path) == 0 || g_strcmp0(outputs->json, path) == 0;
}

static bool write_and_free(const char *path, char *text, GError **error)
{
    g_autofree char *owned = text;

    return owned && text_write(path, owned, error);
}

bool report_write(const struct report_outputs *outputs, const struct results *results, GError **error)
{
    return (!outputs->json || results_write(outputs->json, results, error)) &&
           (!outputs->junit || write_and_free(outputs->junit, report_junit(results), error)) &&
           (!outputs->markdown || write_and_free(outputs->markdown, report_markdown(results), error)) &&
           (!outputs->html || write_and_free(outputs->html, report_html(results, error), error));
}
