/* JUnit XML: a test case for each run, in a suite for each architecture and unwinder. */
#include "harness/views/report/report.h"

#define MAX_LISTED_FINDINGS 20

enum case_result {
    CASE_PASSED,
    CASE_FAILURE,
    CASE_ERROR,
    CASE_SKIPPED,
    CASE_RESULT_COUNT,
};

struct suite {
    GString *cases;
    unsigned counts[CASE_RESULT_COUNT];
};

/* XML 1.0 has no way to write most control characters, U+FFFE or U+FFFF. */
static char *escape(const char *text)
{
    g_autofree char *plain = printable(text);
    g_autoptr(GString) allowed = g_string_new(plain);

    g_string_replace(allowed, "\xef\xbf\xbe", "\\ufffe", 0);
    g_string_replace(allowed, "\xef\xbf\xbf", "\\uffff", 0);
    return g_markup_escape_text(allowed->str, -1);
}

static void append_line(GString *body, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void append_line(GString *body, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    g_autofree char *escaped = escape(line);
    va_end(arguments);
    g_string_append_printf(body, "%s\n", escaped);
}

static void free_suite(gpointer data)
{
    struct suite *suite = data;

    g_string_free(suite->cases, true);
    g_free(suite);
}

/* `body` is XML already. */
static void add_case(GTree *suites, const char *suite_name, const char *name, enum case_result result,
                     const char *summary, const char *body)
{
    static const char *const elements[] = {NULL, "failure", "error", "skipped"};
    g_autofree char *key = escape(suite_name);
    g_autofree char *escaped_name = escape(name);
    g_autofree char *escaped_summary = escape(summary);
    struct suite *suite = g_tree_lookup(suites, key);

    if (!suite) {
        suite = g_new0(struct suite, 1);
        suite->cases = g_string_new(NULL);
        g_tree_insert(suites, g_strdup(key), suite);
    }
    suite->counts[result]++;
    g_string_append_printf(suite->cases, "<testcase classname=\"%s\" name=\"%s\">", key, escaped_name);
    if (result == CASE_PASSED)
        g_string_append_printf(suite->cases, "<system-out>%s</system-out>", escaped_summary);
    else
        g_string_append_printf(suite->cases, "<%s message=\"%s\">%s</%s>", elements[result], escaped_summary,
                               body, elements[result]);
    g_string_append(suite->cases, "</testcase>\n");
}

static void append_finding(GString *body, const json_t *finding)
{
    append_line(body, "%s: %lld %s (%s) in %s, %s", report_text(finding, "id"),
                member_count(finding, "count"), report_text(finding, "outcome"),
                report_text(finding, "cause"), report_text(finding, "symbol"),
                report_text(finding, "module"));

    const char *details[] = {json_member_text(json_object_get(finding, "example"), "sentence"),
                             json_member_text(finding, "expected"), json_member_text(finding, "command")};

    for (size_t i = 0; i < G_N_ELEMENTS(details); i++)
        if (details[i])
            append_line(body, "    %s", details[i]);
}

/* Lists the findings in which `key` is true or a sentence, and returns how many there are. */
static unsigned list_findings(GString *body, const json_t *holder, const char *key)
{
    unsigned count = 0;
    const json_t *finding;
    size_t index;

    json_array_foreach (json_object_get(holder, "findings"), index, finding)
        if ((report_flag(finding, key) || json_member_text(finding, key)) && ++count <= MAX_LISTED_FINDINGS)
            append_finding(body, finding);
    if (count > MAX_LISTED_FINDINGS)
        append_line(body, "and %u more", count - MAX_LISTED_FINDINGS);
    return count;
}

/* One target is built in many ways, and CI systems merge the cases that share a name. */
static char *name_case(const json_t *run)
{
    GString *name = g_string_new(json_member_text(run, "target") ?: report_text(run, "input"));
    const char *key;
    json_t *value;

    json_object_foreach (json_object_get(run, "labels"), key, value)
        if (strcmp(key, "target") != 0 && json_is_string(value))
            g_string_append_printf(name, " %s=%s", key, json_string_value(value));
    return g_string_free(name, false);
}

/* What was excused or not judged is never counted as a pass. */
static void add_run(GTree *suites, const json_t *run)
{
    json_int_t correct = run_outcome_count(run, OUTCOME_CORRECT);
    json_int_t failed = report_failed_samples(run);
    g_autofree char *suite = g_strconcat(report_text(run, "arch"), ".", report_text(run, "unwinder"), NULL);
    g_autofree char *name = name_case(run);
    g_autoptr(GString) summary = g_string_new(NULL);
    g_autoptr(GString) body = g_string_new(NULL);
    enum case_result result = CASE_SKIPPED;

    g_string_printf(summary, "%lld of %lld samples %s", correct, member_count(run, "samples"),
                    strcmp(report_text(run, "reference"), "gdb") == 0 ? "agree with GDB" : "correct");
    if (correct + failed == 0)
        g_string_printf(summary, "no sample was judged: %s",
                        json_member_text(run, "unsupported") ?: "none has a verdict");
    if (list_findings(body, run, "fails") || json_is_false(json_object_get(run, "passed")))
        result = CASE_FAILURE;
    else if (list_findings(body, run, "expected"))
        g_string_prepend(summary, "expected failure: ");
    else if (failed > 0 && json_member_text(run, "advisory"))
        g_string_append_printf(summary, "; %s", report_text(run, "advisory"));
    else if (correct + failed > 0)
        result = CASE_PASSED;
    add_case(suites, suite, name, result, summary->str, body->str);
}

static void add_cfi(GTree *suites, const json_t *entry)
{
    g_autofree char *suite = g_strconcat(report_text(entry, "arch"), ".cfi", NULL);
    g_autoptr(GString) body = g_string_new(NULL);
    bool fails = list_findings(body, entry, "fails");
    bool checks_nothing = json_object_get(entry, "samples_checked") &&
                          !member_count(entry, "samples_checked") && !member_count(entry, "samples_wrong");
    const char *reason;
    json_t *count;

    json_object_foreach (json_object_get(entry, "samples_not_checked"), reason, count)
        g_string_append_printf(body, "not checked on %lld samples: %s\n",
                               (long long)json_integer_value(count), reason);
    if (checks_nothing)
        add_case(suites, suite, report_text(entry, "input"), CASE_SKIPPED, "no sample could be checked",
                 body->str);
    else
        add_case(suites, suite, report_text(entry, "input"), fails ? CASE_FAILURE : CASE_PASSED,
                 fails ? "the CFI is wrong or absent" : "no finding fails", body->str);
}

static void add_broken(GTree *suites, const json_t *change)
{
    bool is_worse = strcmp(report_text(change, "change"), "worse") == 0;
    g_autofree char *name = g_strjoin(" ", report_text(change, "input"), report_text(change, "arch"),
                                      report_text(change, "unwinder"), report_text(change, "id"),
                                      is_worse ? "worse" : NULL, NULL);
    g_autoptr(GString) body = g_string_new(NULL);

    append_finding(body, change);
    add_case(suites, "baseline", name, CASE_FAILURE, is_worse ? "worse" : "newly broken", body->str);
}

static void append_counts(GString *text, const unsigned *counts)
{
    g_string_append_printf(text, " tests=\"%u\" failures=\"%u\" errors=\"%u\" skipped=\"%u\">\n",
                           counts[CASE_PASSED] + counts[CASE_FAILURE] + counts[CASE_ERROR] +
                               counts[CASE_SKIPPED],
                           counts[CASE_FAILURE], counts[CASE_ERROR], counts[CASE_SKIPPED]);
}

static gboolean append_suite(gpointer name, gpointer value, gpointer data)
{
    const struct suite *suite = value;
    struct suite *all = data;

    g_string_append_printf(all->cases, "<testsuite name=\"%s\"", (const char *)name);
    append_counts(all->cases, suite->counts);
    g_string_append_printf(all->cases, "%s</testsuite>\n", suite->cases->str);
    for (size_t i = 0; i < CASE_RESULT_COUNT; i++)
        all->counts[i] += suite->counts[i];
    return false;
}

static int compare_names(gconstpointer left, gconstpointer right, gpointer data G_GNUC_UNUSED)
{
    return strcmp(left, right);
}

char *report_junit(const json_t *results)
{
    g_autoptr(GTree) suites = g_tree_new_full(compare_names, NULL, g_free, free_suite);
    g_autoptr(GString) cases = g_string_new(NULL);
    struct suite all = {.cases = cases};
    const json_t *entry;
    size_t index;

    json_array_foreach (json_object_get(results, "runs"), index, entry)
        add_run(suites, entry);
    json_array_foreach (json_object_get(results, "cfi"), index, entry)
        add_cfi(suites, entry);
    json_array_foreach (json_object_get(json_object_get(results, "baseline"), "broken"), index, entry)
        add_broken(suites, entry);
    json_array_foreach (json_object_get(results, "problems"), index, entry) {
        const char *problem = json_string_value(entry) ?: "";

        add_case(suites, "problems", problem, CASE_ERROR, problem, "");
    }
    g_tree_foreach(suites, append_suite, &all);

    GString *text =
        g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"unwindiff\"");

    append_counts(text, all.counts);
    g_string_append_printf(text, "%s</testsuites>\n", cases->str);
    return g_string_free(text, false);
}
