/* A summary in GitHub's Markdown. Its lists are cut, since a job summary may hold a megabyte at most. */
#include "harness/results/audits.h"
#include "harness/results/baseline.h"
#include "harness/results/group_text.h"
#include "harness/views/report/report.h"

#define MAX_ROWS 25
#define MAX_TEXT_CHARACTERS 300

struct total {
    const struct run *first_run;
    uint64_t samples, correct, own_faults, other_faults;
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

static void append_cells(GString *text, const char *const *cells)
{
    for (; *cells; cells++) {
        g_string_append(text, "| ");
        append_code(text, *cells);
        g_string_append_c(text, ' ');
    }
}

static void append_remainder(GString *text, size_t count)
{
    if (count > MAX_ROWS)
        g_string_append_printf(text, "\nAnd %zu more.\n", count - MAX_ROWS);
}

static void append_sentences(GString *text, const char *heading, const GPtrArray *sentences)
{
    if (list_length(sentences) > 0)
        g_string_append_printf(text, "\n### %s\n\n", heading);
    for (size_t i = 0; i < MIN(list_length(sentences), MAX_ROWS); i++) {
        g_string_append(text, "- ");
        append_code(text, sentences->pdata[i]);
        g_string_append_c(text, '\n');
    }
    append_remainder(text, list_length(sentences));
}

static void append_groups(GString *text, const char *heading, const GPtrArray *groups, bool fails)
{
    size_t count = 0;

    list_foreach (const struct failure_group, group, groups) {
        if (group->fails != fails || ++count > MAX_ROWS)
            continue;

        g_autofree char *extent = group_describe_extent(group), *example = group_describe_example(group);

        if (count == 1)
            g_string_append_printf(text, "\n### %s\n\n", heading);
        g_string_append(text, "- ");
        append_code(text, group->sentence);
        g_string_append_printf(text, "\n  - %s\n  - smallest example: ", extent);
        append_code(text, group->example->command ?: example);
        if (group->expected)
            append_code(g_string_append(text, "\n  - expected: "), group->expected);
        g_string_append_c(text, '\n');
    }
    append_remainder(text, count);
}

static void add_to_totals(GTree *totals, const struct run *run)
{
    g_autofree char *key =
        g_strjoin("\n", run->arch, run->unwinder, run->unwinder_version, run->reference, NULL);
    struct total *total = g_tree_lookup(totals, key);
    uint64_t own_faults = 0;

    if (!total) {
        total = g_new0(struct total, 1);
        total->first_run = run;
        g_tree_insert(totals, g_steal_pointer(&key), total);
    }
    list_foreach (struct finding, finding, run->findings)
        if (cause_is_in(finding->cause, UNWINDER_CAUSES))
            own_faults += finding->count;
    total->samples += run->samples;
    total->correct += run->outcomes[OUTCOME_CORRECT];
    total->own_faults += own_faults;
    total->other_faults += run_failed_count(run) - own_faults;
    total->failed_runs += is_given_as_false(run->passed);
}

static gboolean append_total(gpointer key G_GNUC_UNUSED, gpointer value, gpointer text)
{
    const struct total *total = value;
    const struct run *run = total->first_run;
    uint64_t judged = total->correct + total->own_faults + total->other_faults;
    bool against_gdb = run_is_against_gdb(run);

    append_cells(text, (const char *[]){run->arch, run->unwinder, run->unwinder_version, NULL});
    g_string_append_printf(text, "| %" PRIu64 " | %" PRIu64 "%s | %" PRIu64 " | %" PRIu64 " | %" PRIu64 " | ",
                           total->samples, total->correct, against_gdb ? " agree with GDB" : "",
                           total->own_faults, total->other_faults, total->samples - judged);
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

static void append_totals(GString *text, const GPtrArray *runs)
{
    g_autoptr(GTree) totals = g_tree_new_full(compare_keys, NULL, g_free, g_free);

    list_foreach (const struct run, run, runs)
        add_to_totals(totals, run);
    g_string_append(text,
                    "\n| Architecture | Unwinder | Version | Samples | Correct | Its fault, or unknown | "
                    "Other causes | Not judged | Runs |\n|---|---|---|--:|--:|--:|--:|--:|---|\n");
    g_tree_foreach(totals, append_total, text);
}

static void append_changes(GString *text, const char *heading, const GPtrArray *changes)
{
    g_autoptr(GPtrArray) sorted = NULL;

    parts_add_all(&sorted, changes);
    if (!sorted)
        return;
    findings_sort(sorted);
    g_string_append_printf(
        text,
        "\n### %s\n\n| Samples | Unwinder | Architecture | Outcome | Cause | Function | Module | "
        "Input | First sample |\n|--:|---|---|---|---|---|---|---|--:|\n",
        heading);
    for (guint i = 0; i < MIN(sorted->len, MAX_ROWS); i++) {
        const struct change *change = sorted->pdata[i];
        const struct finding *finding = &change->finding;

        g_string_append_printf(text, "| %" PRIu64 " ", finding->count);
        append_cells(text,
                     (const char *[]){change->unwinder ?: "", change->arch, outcome_name(finding->outcome),
                                      finding->cause ? cause_name(finding->cause) : "", finding->symbol ?: "",
                                      finding->module ?: "", change->input, NULL});
        g_string_append_printf(text, "| %" PRIu64 " |\n", finding->first_sample);
    }
    append_remainder(text, sorted->len);
}

static void append_baseline(GString *text, const struct baseline *baseline)
{
    g_autoptr(GPtrArray) broken = baseline_newly_broken(baseline);

    if (!list_length(baseline->changes[CHANGE_BROKEN]))
        g_string_append(text, "\nNo sample is newly broken.\n");
    append_changes(text, "Newly broken", broken);
    append_changes(text, "Worse", baseline->changes[CHANGE_WORSE]);
    append_changes(text, "Better, but not correct", baseline->changes[CHANGE_BETTER]);
    append_changes(text, "Newly fixed", baseline->changes[CHANGE_FIXED]);
    append_changes(text, "Still failing", baseline->changes[CHANGE_STILL_FAILING]);
}

static void gather_failing(GPtrArray **failing, const char *input, const char *arch, const char *unwinder,
                           const GPtrArray *findings)
{
    list_foreach (const struct finding, finding, findings) {
        if (!finding->fails)
            continue;

        struct change *change = change_create(input, arch, unwinder, finding, finding->ranges);

        list_add(failing, change, part_release);
    }
}

static void append_failing(GString *text, const struct results *results)
{
    g_autoptr(GPtrArray) failing = NULL;

    list_foreach (const struct run, run, results->runs)
        gather_failing(&failing, run->input, run->arch, run->unwinder, run->findings);
    list_foreach (const struct cfi_check, check, results->cfi)
        gather_failing(&failing, check->input, check->arch, NULL, check->findings);
    append_changes(text, "Findings that fail", failing);
}

static void append_completeness(GString *text, const GPtrArray *entries)
{
    if (list_length(entries) > 0)
        g_string_append(text,
                        "\n### Stacks that reach a root\n\n| Input | Unwinder | Share |\n|---|---|--:|\n");
    for (guint i = 0; i < MIN(list_length(entries), MAX_ROWS); i++) {
        const struct completeness *entry = entries->pdata[i];
        /* Rounded down, so that 100% means all. */
        int tenths = (int)(10 * CLAMP(entry->complete, 0, 100));

        append_cells(text, (const char *[]){entry->input, entry->unwinder, NULL});
        g_string_append_printf(text, "| %d.%d%% |\n", tenths / 10, tenths % 10);
    }
    append_remainder(text, list_length(entries));
}

static gint compare_refuted(gconstpointer left, gconstpointer right)
{
    uint64_t left_count = (*(struct audited_file *const *)left)->instructions->counts[AUDIT_REFUTED];
    uint64_t right_count = (*(struct audited_file *const *)right)->instructions->counts[AUDIT_REFUTED];

    return (left_count < right_count) - (left_count > right_count);
}

static void append_audits(GString *text, const struct results *results)
{
    g_autoptr(GPtrArray) files = NULL, failing = NULL;

    parts_add_all(&files, results->files);
    if (!files)
        return;
    g_ptr_array_sort(files, compare_refuted);
    g_string_append(text,
                    "\n### Audited files\n\n| File | Architecture | Proved | Refuted | Undecided | No CFI |\n"
                    "|---|---|--:|--:|--:|--:|\n");
    list_foreach (const struct audited_file, file, files) {
        list_foreach (const struct audit_finding, finding, file->findings) {
            g_autofree char *title = finding->fails ? audit_finding_title(finding) : NULL;

            if (title)
                texts_add(&failing, "%s: %s %s %s", file->path, title, finding->sentence ?: "",
                          finding->directive ?: "");
        }
        if (file_index >= MAX_ROWS)
            continue;
        append_cells(text, (const char *[]){file->path, file->arch, NULL});
        for (enum audit_verdict verdict = 0; verdict < AUDIT_VERDICT_COUNT; verdict++)
            g_string_append_printf(text, "| %" PRIu64 " ", file->instructions->counts[verdict]);
        g_string_append(text, "|\n");
    }
    append_remainder(text, files->len);
    append_sentences(text, "Audit findings that fail", failing);
    append_sentences(text, "Skipped", results->skipped);
}

char *report_markdown(const struct results *results)
{
    GString *text = g_string_new(NULL);

    g_string_printf(text, "## unwindiff: %s\n", results->passed.value ? "passed" : "failed");
    append_groups(text, "Probable bugs that fail", results->groups, true);
    if (list_length(results->runs) || !results->files)
        append_totals(text, results->runs);
    append_sentences(text, "Problems", results->problems);
    if (results->baseline)
        append_baseline(text, results->baseline);
    append_failing(text, results);
    append_groups(text, "Probable bugs that do not fail", results->groups, false);
    append_audits(text, results);
    append_completeness(text, results->completeness);
    append_sentences(text, "Warnings", results->warnings);
    return g_string_free(text, false);
}
