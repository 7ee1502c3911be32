/* The views of a results document for people and for CI. docs/reports.md describes them. */
#ifndef UNWINDIFF_HARNESS_VIEWS_REPORT_REPORT_H
#define UNWINDIFF_HARNESS_VIEWS_REPORT_REPORT_H

#include "harness/results/results.h"

/* Each path may be NULL, or "-" for stdout. */
struct report_outputs {
    char *html, *junit, *markdown, *json;
};

void report_outputs_clear(struct report_outputs *outputs);

typedef struct report_outputs report_outputs_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(report_outputs_t, report_outputs_clear)

/* The options that fill `outputs`. The caller frees the table with g_free(). */
GOptionEntry *report_option_entries(struct report_outputs *outputs);
bool report_outputs_have(const struct report_outputs *outputs, const char *path);

/* Writes each output that is asked for. */
bool report_write(const struct report_outputs *outputs, const struct results *results, GError **error);

/* The caller frees these. */
char *report_markdown(const struct results *results);
char *report_junit(const struct results *results);
char *report_html(const struct results *results, GError **error);

#endif
