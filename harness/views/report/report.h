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

/* Writes each output that is asked for. The page, which comes last, changes `results` as it needs. */
bool report_write(const struct report_outputs *outputs, json_t *results, GError **error);

/* The caller frees these. */
char *report_markdown(const json_t *results);
char *report_junit(const json_t *results);
char *report_html(json_t *results, GError **error);

/* A member as a view shows it: "" or false where it is absent. */
static inline const char *report_text(const json_t *object, const char *key)
{
    return json_member_text(object, key) ?: "";
}

static inline bool report_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static inline json_int_t report_failed_samples(const json_t *run)
{
    return run_judged_count(run) - run_outcome_count(run, OUTCOME_CORRECT);
}

#endif
