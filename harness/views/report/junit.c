/* JUnit XML: a test case for each group that fails, and one for each run. */
#include "harness/results/audits.h"
#include "harness/results/group_text.h"
#include "harness/views/report/report.h"

#define MAX_LISTED_FINDINGS 20
/* Suites are in the order of their names, and this one is to lead. */
#define GROUP_SUITE "(probable bugs)"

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

static void append_finding(GString *body, const struct finding *finding)
{
    const char *details[] = {finding->example ? finding->example->sentence : NULL, finding->expected,
                             finding->command};

    append_line(body, "%s: %" PRIu64 " %s (%s) in %s, %s", finding->id ?: "", finding->count,
                outcome_name(finding->outcome), finding->cause ? cause_name(finding->cause) : "",
                finding->symbol ?: "", finding->module ?: "");
    for (size_t i = 0; i < G_N_ELEMENTS(details); i++)
        if (details[i])
            append_line(body, "    %s", details[i]);
}

static bool fails(const struct finding *finding)
{
    return finding->fails;
}

static bool is_expected(const struct finding *finding)
{
    return finding->expected;
}

/* Lists the findings that pass the test, and returns how many there are. */
static unsigned list_findings(GString *body, const GPtrArray *findings, bool (*test)(const struct finding *))
{
    unsigned count = 0;

    list_foreach (const struct finding, finding, findings)
        if (test(finding) && ++count <= MAX_LISTED_FINDINGS)
            append_finding(body, finding);
    if (count > MAX_LISTED_FINDINGS)
        append_line(body, "and %u more", count - MAX_LISTED_FINDINGS);
    return count;
}

/* One target is built in many ways, and CI systems merge the cases that share a name. */
static char *name_case(const struct run *run)
{
    GString *name = g_string_new(run->target ?: run->input);

    list_foreach (const struct pair, label, run->labels)
        if (strcmp(label->name, "target") != 0)
            g_string_append_printf(name, " %s=%s", label->name, label->text);
    return g_string_free(name, false);
}

/* What was excused or not judged is never counted as a pass. */
static void add_run(GTree *suites, const struct run *run)
{
    uint64_t correct = run->outcomes[OUTCOME_CORRECT];
    uint64_t failed = run_failed_count(run);
    g_autofree char *suite = g_strconcat(run->arch, ".", run->unwinder, NULL);
    g_autofree char *name = name_case(run);
    g_autoptr(GString) summary = g_string_new(NULL);
    g_autoptr(GString) body = g_string_new(NULL);
    enum case_result result = CASE_SKIPPED;

    g_string_printf(summary, "%" PRIu64 " of %" PRIu64 " samples %s", correct, run->samples,
                    run_is_against_gdb(run) ? "agree with GDB" : "correct");
    if (correct + failed == 0)
        g_string_printf(summary, "no sample was judged: %s", run->unsupported ?: "none has a verdict");
    if (list_findings(body, run->findings, fails) || is_given_as_false(run->passed))
        result = CASE_FAILURE;
    else if (list_findings(body, run->findings, is_expected))
        g_string_prepend(summary, "expected failure: ");
    else if (failed > 0 && run->advisory)
        g_string_append_printf(summary, "; %s", run->advisory);
    else if (correct + failed > 0)
        result = CASE_PASSED;
    add_case(suites, suite, name, result, summary->str, body->str);
}

static void add_group(GTree *suites, const struct failure_group *group)
{
    g_autofree char *extent = group_describe_extent(group), *example = group_describe_example(group);
    g_autofree char *name = g_strdup_printf("%s [%s]", group->sentence, group->id);
    g_autoptr(GString) body = g_string_new(NULL);

    append_line(body, "smallest example: %s", example);
    if (group->example->command)
        append_line(body, "    %s", group->example->command);
    add_case(suites, GROUP_SUITE, name, CASE_FAILURE, extent, body->str);
}

static void add_cfi(GTree *suites, const struct cfi_check *check)
{
    g_autofree char *suite = g_strconcat(check->arch, ".cfi", NULL);
    g_autoptr(GString) body = g_string_new(NULL);
    bool has_failure = list_findings(body, check->findings, fails);

    list_foreach (const struct pair, reason, check->samples_not_checked)
        append_line(body, "not checked on %" PRIu64 " samples: %s", reason->count, reason->name);
    if (cfi_check_is_empty(check))
        add_case(suites, suite, check->input, CASE_SKIPPED, "no sample could be checked", body->str);
    else
        add_case(suites, suite, check->input, has_failure ? CASE_FAILURE : CASE_PASSED,
                 has_failure ? "the CFI is wrong or absent" : "no finding fails", body->str);
}

static void add_audit(GTree *suites, const struct audited_file *file)
{
    const uint64_t *counts = file->instructions->counts;
    g_autofree char *suite = g_strconcat(file->arch, ".audit", NULL);
    g_autofree char *summary = g_strdup_printf("%" PRIu64 " instructions proved, %" PRIu64
                                               " refuted, %" PRIu64 " undecided and %" PRIu64 " without CFI",
                                               counts[AUDIT_PROVED], counts[AUDIT_REFUTED],
                                               counts[AUDIT_UNDECIDED], counts[AUDIT_NO_CFI]);
    g_autoptr(GString) body = g_string_new(NULL);
    bool is_excused = !counts[AUDIT_PROVED];
    unsigned failing = 0;

    list_foreach (const struct audit_finding, finding, file->findings) {
        is_excused |= audit_finding_is(finding, AUDIT_REFUTED);
        if (!finding->fails || ++failing > MAX_LISTED_FINDINGS)
            continue;

        g_autofree char *title = audit_finding_title(finding);

        append_line(body, "%s", title);
        append_line(body, "    %s %s", finding->sentence ?: "", finding->directive ?: "");
    }
    if (failing > MAX_LISTED_FINDINGS)
        append_line(body, "and %u more", failing - MAX_LISTED_FINDINGS);
    add_case(suites, suite, file->path,
             failing      ? CASE_FAILURE
             : is_excused ? CASE_SKIPPED
                          : CASE_PASSED,
             summary, body->str);
}

static void add_broken(GTree *suites, const struct change *change)
{
    bool is_worse = change_is_worse(change);
    g_autofree char *name = g_strjoin(" ", change->input, change->arch, change->unwinder,
                                      change->finding.id ?: "", is_worse ? "worse" : NULL, NULL);
    g_autoptr(GString) body = g_string_new(NULL);

    append_finding(body, &change->finding);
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

char *report_junit(const struct results *results)
{
    g_autoptr(GTree) suites = g_tree_new_full(compare_names, NULL, g_free, free_suite);
    g_autoptr(GString) cases = g_string_new(NULL);
    struct suite all = {.cases = cases};

    list_foreach (const struct failure_group, group, results->groups)
        if (group->fails)
            add_group(suites, group);
    list_foreach (const struct run, run, results->runs)
        add_run(suites, run);
    list_foreach (const struct cfi_check, check, results->cfi)
        add_cfi(suites, check);
    list_foreach (const struct audited_file, file, results->files)
        add_audit(suites, file);
    if (results->baseline)
        list_foreach (const struct change, change, results->baseline->changes[CHANGE_BROKEN])
            add_broken(suites, change);
    list_foreach (const char, problem, results->problems)
        add_case(suites, "problems", problem, CASE_ERROR, problem, "");
    g_tree_foreach(suites, append_suite, &all);

    GString *text =
        g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"unwindiff\"");

    append_counts(text, all.counts);
    g_string_append_printf(text, "%s</testsuites>\n", cases->str);
    return g_string_free(text, false);
}
