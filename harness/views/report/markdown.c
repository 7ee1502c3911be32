/* A summary in GitHub's Markdown. Its lists are cut, since a job summary may hold a megabyte at most. */
#include "harness/results/baseline.h"
#include "harness/views/report/report.h"

#define MAX_ROWS 25
#define MAX_TEXT_CHARACTERS 300

struct total {
    const json_t *first_run;
    json_int_t samples, correct, own_faults, other_faults;
    unsigned failed_runs;
};

/* A code span, in which nothing is markup, a link or a mention. Only a table's bar needs a backslash. */
static void append_code(GString *text, const char *words)
{
    g_autofree char *plain = printable(words);
    g_autoptr(GString) content = g_string_new(plain);
    g_autoptr(GString) fence = g_string_new("`");

    if (!*plain)
        return;
    if (g_utf8_strlen(plain, -1) > MAX_TEXT_CHARACTERS) {
        g_string_truncate(content, g_utf8_offset_to_pointer(plain, MAX_TEXT_CHARACTERS) - plain);
        g_string_append(content, "...");
    }
    g_string_replace(content, "|", "\\|", 0);
    while (strstr(content->str, fence->str))
        g_string_append_c(fence, '`');

    const char *padding = fence->len > 1 ? " " : "";

    g_string_append_printf(text, "%s%s%s%s%s", fence->str, padding, content->str, padding, fence->str);
}

static void append_cells(GString *text, const json_t *object, const char *const *keys)
{
    for (; *keys; keys++) {
        g_string_append(text, "| ");
        append_code(text, report_text(object, *keys));
        g_string_append_c(text, ' ');
    }
}

static void append_remainder(GString *text, size_t count)
{
    if (count > MAX_ROWS)
        g_string_append_printf(text, "\nAnd %zu more.\n", count - MAX_ROWS);
}

static void append_sentences(GString *text, const char *heading, const json_t *sentences)
{
    if (json_array_size(sentences) > 0)
        g_string_append_printf(text, "\n### %s\n\n", heading);
    for (size_t i = 0; i < MIN(json_array_size(sentences), MAX_ROWS); i++) {
        g_string_append(text, "- ");
        append_code(text, json_string_value(json_array_get(sentences, i)) ?: "");
        g_string_append_c(text, '\n');
    }
    append_remainder(text, json_array_size(sentences));
}

static void add_to_totals(GTree *totals, const json_t *run)
{
    g_autofree char *key =
        g_strjoin("\n", report_text(run, "arch"), report_text(run, "unwinder"),
                  report_text(run, "unwinder_version"), report_text(run, "reference"), NULL);
    struct total *total = g_tree_lookup(totals, key);
    json_int_t own_faults = 0;
    const json_t *finding;
    size_t index;

    if (!total) {
        total = g_new0(struct total, 1);
        total->first_run = run;
        g_tree_insert(totals, g_steal_pointer(&key), total);
    }
    json_array_foreach (json_object_get(run, "findings"), index, finding)
        if (cause_is_in(finding_cause(finding), UNWINDER_CAUSES))
            own_faults += member_count(finding, "count");
    total->samples += member_count(run, "samples");
    total->correct += run_outcome_count(run, OUTCOME_CORRECT);
    total->own_faults += own_faults;
    total->other_faults += report_failed_samples(run) - own_faults;
    total->failed_runs += json_is_false(json_object_get(run, "passed"));
}

static gboolean append_total(gpointer key G_GNUC_UNUSED, gpointer value, gpointer text)
{
    const struct total *total = value;
    json_int_t judged = total->correct + total->own_faults + total->other_faults;
    bool against_gdb = strcmp(report_text(total->first_run, "reference"), "gdb") == 0;

    append_cells(text, total->first_run, (const char *[]){"arch", "unwinder", "unwinder_version", NULL});
    g_string_append_printf(text, "| %lld | %lld%s | %lld | %lld | %lld | ", total->samples, total->correct,
                           against_gdb ? " agree with GDB" : "", total->own_faults, total->other_faults,
                           total->samples - judged);
    if (total->failed_runs)
        g_string_append_printf(text, "**%u failed** |\n", total->failed_runs);
    else
        g_string_append(text, judged ? "passed |\n" : "not judged |\n");
    return false;
}

static int compare_keys(gconstpointer left, gconstpointer right, gpointer data G_GNUC_UNUSED)
{
    return strcmp(left, right);
}

static void append_totals(GString *text, const json_t *runs)
{
    g_autoptr(GTree) totals = g_tree_new_full(compare_keys, NULL, g_free, g_free);
    const json_t *run;
    size_t index;

    json_array_foreach (runs, index, run)
        add_to_totals(totals, run);
    g_string_append(text,
                    "\n| Architecture | Unwinder | Version | Samples | Correct | Its fault, or unknown | "
                    "Other causes | Not judged | Runs |\n|---|---|---|--:|--:|--:|--:|--:|---|\n");
    g_tree_foreach(totals, append_total, text);
}

static int compare_counts(gconstpointer left, gconstpointer right)
{
    json_int_t left_count = member_count(*(json_t *const *)left, "count");
    json_int_t right_count = member_count(*(json_t *const *)right, "count");

    return (left_count < right_count) - (left_count > right_count);
}

/* `rows` are findings that also name their input, architecture and unwinder. */
static void append_findings(GString *text, const char *heading, const json_t *rows)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();

    for (size_t i = 0; i < json_array_size(rows); i++)
        g_ptr_array_add(sorted, json_array_get(rows, i));
    if (sorted->len == 0)
        return;
    g_ptr_array_sort(sorted, compare_counts);
    g_string_append_printf(
        text,
        "\n### %s\n\n| Samples | Unwinder | Architecture | Outcome | Cause | Function | Module | "
        "Input | First sample |\n|--:|---|---|---|---|---|---|---|--:|\n",
        heading);
    for (guint i = 0; i < MIN(sorted->len, MAX_ROWS); i++) {
        g_string_append_printf(text, "| %lld ", member_count(sorted->pdata[i], "count"));
        append_cells(
            text, sorted->pdata[i],
            (const char *[]){"unwinder", "arch", "outcome", "cause", "symbol", "module", "input", NULL});
        g_string_append_printf(text, "| %lld |\n", member_count(sorted->pdata[i], "first_sample"));
    }
    append_remainder(text, sorted->len);
}

static void gather_failing(json_t *rows, const json_t *holders)
{
    json_t *holder, *finding;
    size_t i, j;

    json_array_foreach (holders, i, holder) {
        json_array_foreach (json_object_get(holder, "findings"), j, finding) {
            if (!report_flag(finding, "fails"))
                continue;

            json_t *row = json_copy(holder);

            json_object_update(row, finding);
            json_array_append_new(rows, row);
        }
    }
}

static void append_completeness(GString *text, const json_t *entries)
{
    if (json_array_size(entries) > 0)
        g_string_append(text,
                        "\n### Stacks that reach a root\n\n| Input | Unwinder | Share |\n|---|---|--:|\n");
    for (size_t i = 0; i < MIN(json_array_size(entries), MAX_ROWS); i++) {
        const json_t *entry = json_array_get(entries, i);
        /* Rounded down, so that 100% means all. */
        int tenths = (int)(10 * CLAMP(json_number_value(json_object_get(entry, "complete")), 0, 100));

        append_cells(text, entry, (const char *[]){"input", "unwinder", NULL});
        g_string_append_printf(text, "| %d.%d%% |\n", tenths / 10, tenths % 10);
    }
    append_remainder(text, json_array_size(entries));
}

char *report_markdown(const json_t *results)
{
    const json_t *baseline = json_object_get(results, "baseline");
    g_autoptr(json_t) broken = baseline_newly_broken(baseline);
    g_autoptr(json_t) failing = json_array();
    GString *text = g_string_new(NULL);

    g_string_printf(text, "## unwindiff: %s\n", report_flag(results, "passed") ? "passed" : "failed");
    append_totals(text, json_object_get(results, "runs"));
    append_sentences(text, "Problems", json_object_get(results, "problems"));
    if (baseline && json_array_size(json_object_get(baseline, "broken")) == 0)
        g_string_append(text, "\nNo sample is newly broken.\n");
    append_findings(text, "Newly broken", broken);
    append_findings(text, "Worse", json_object_get(baseline, "worse"));
    append_findings(text, "Better, but not correct", json_object_get(baseline, "better"));
    append_findings(text, "Newly fixed", json_object_get(baseline, "fixed"));
    append_findings(text, "Still failing", json_object_get(baseline, "still_failing"));
    gather_failing(failing, json_object_get(results, "runs"));
    gather_failing(failing, json_object_get(results, "cfi"));
    append_findings(text, "Findings that fail", failing);
    append_completeness(text, json_object_get(results, "completeness"));
    append_sentences(text, "Warnings", json_object_get(results, "warnings"));
    return g_string_free(text, false);
}
