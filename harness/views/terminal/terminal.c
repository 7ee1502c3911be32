#include "harness/views/terminal/terminal.h"

#include "harness/views/terminal/parts.h"

#define LISTED_FAILING 10
#define LISTED_OTHERS 3
#define LISTED_THREADS 5

void line(const char *style, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *safe = printable(g_strchomp(text));

    if (style && colour_is_wanted())
        printf("\033[%sm%s\033[0m\n", style, safe);
    else
        puts(safe);
}

static double share_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static bool is_against_gdb(const json_t *run)
{
    return strcmp(text_of(run, "reference"), "gdb") == 0;
}

static char *run_title(const json_t *run)
{
    return g_strchomp(g_strdup_printf("%s %s", text_of(run, "unwinder"), text_of(run, "unwinder_version")));
}

static void print_table(const GPtrArray *runs)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
    int width = strlen("unwinder");

    g_ptr_array_add(rows, g_strdup("unwinder"));
    for (guint i = 0; i < runs->len; i++) {
        g_ptr_array_add(rows, run_title(runs->pdata[i]));
        width = MAX(width, (int)strlen(rows->pdata[i + 1]));
    }
    for (guint row = 0; row < rows->len; row++) {
        g_autoptr(GString) text = g_string_new(NULL);

        g_string_printf(text, "  %-*s", width, (char *)rows->pdata[row]);
        for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
            const char *title = outcome == OUTCOME_CORRECT && is_against_gdb(runs->pdata[0])
                                    ? "agrees with GDB"
                                    : outcome_name(outcome);
            int column = MAX((int)strlen(title), 7);
            bool is_shown = outcome <= OUTCOME_EXTRA;

            for (guint i = 0; i < runs->len; i++)
                is_shown |= run_outcome_count(runs->pdata[i], outcome) > 0;
            if (is_shown && row == 0)
                g_string_append_printf(text, "  %*s", column, title);
            else if (is_shown)
                g_string_append_printf(text, "  %*lld", column,
                                       (long long)run_outcome_count(runs->pdata[row - 1], outcome));
        }
        line(NULL, "%s", text->str);
    }
}

static void print_unclaimed(const json_t *run)
{
    bool lacks_sp = !member_count(run, "stack_pointers_checked"),
         lacks_registers = !member_count(run, "registers_checked");

    if (!member_count(run, "frames_checked") || is_against_gdb(run))
        return;
    if (lacks_sp || lacks_registers)
        line(NULL, "  %s claims no %s, so none was checked.", text_of(run, "unwinder"),
             lacks_sp && lacks_registers ? "SP and no registers"
             : lacks_sp                  ? "SP"
                                         : "registers");
}

static void print_footnotes(const GPtrArray *runs)
{
    g_autoptr(GString) apis = g_string_new(NULL);
    json_int_t from_gdb = member_count(runs->pdata[0], "outer_frames_from_gdb");

    for (guint i = 0; i < runs->len; i++)
        if (*text_of(runs->pdata[i], "api") && run_judged_count(runs->pdata[i]))
            g_string_append_printf(apis, "%s%s", apis->len ? ", " : "", text_of(runs->pdata[i], "api"));
    if (apis->len)
        line(NULL, "  APIs tested: %s", apis->str);
    if (from_gdb)
        line(
            NULL,
            "  In %lld samples only GDB knows the outer frames, after a distant start. Those are not judged.",
            (long long)from_gdb);
    for (guint i = 0; i < runs->len; i++)
        print_unclaimed(runs->pdata[i]);
}

static void print_finding(const json_t *finding)
{
    bool fails = json_is_true(json_object_get(finding, "fails"));
    const char *mark = fails ? "FAIL" : json_object_get(finding, "expected") ? "known" : "";

    line(fails ? RED : NULL, "  %-5s %7lld  %-14s  %-14s  %s in %s  [%s]", mark,
         (long long)member_count(finding, "count"), text_of(finding, "outcome"), text_of(finding, "cause"),
         text_of(finding, "symbol"), text_of(finding, "module"), text_of(finding, "id"));
    if (outcome_is_fatal(finding_outcome(finding)) && json_object_get(finding, "excuses"))
        line(NULL, "%17sthe CFI there is wrong (bad-cfi)", "");
    if (json_member_text(finding, "command"))
        line(NULL, "%17s%s", "", text_of(finding, "command"));
}

/* Those that fail come first. */
void print_findings(const json_t *findings, bool all)
{
    long long left_out = 0;
    size_t index;
    json_t *finding;

    for (int fails = 1; fails >= 0; fails--) {
        int room = fails ? LISTED_FAILING : LISTED_OTHERS;

        json_array_foreach (findings, index, finding) {
            if (json_is_true(json_object_get(finding, "fails")) != fails)
                continue;
            if (all || room-- > 0)
                print_finding(finding);
            else
                left_out++;
        }
    }
    if (left_out)
        line(NULL, "%17sand %lld more; --all-findings lists them", "", left_out);
}

static void print_run(const json_t *run, bool all_findings)
{
    g_autofree char *title = run_title(run);
    g_autoptr(GString) causes = g_string_new(NULL);
    const char *cause;
    json_t *count;

    if (!json_array_size(json_object_get(run, "findings")))
        return;
    json_object_foreach (json_object_get(run, "causes"), cause, count)
        g_string_append_printf(causes, "%s%s %lld", causes->len ? ", " : "", cause,
                               (long long)json_integer_value(count));
    putchar('\n');
    line(BOLD, "%s%s: %s", title, is_against_gdb(run) ? " differs from GDB" : "", causes->str);
    if (json_member_text(run, "advisory"))
        line(NULL, "  not failing: %s", text_of(run, "advisory"));
    print_findings(json_object_get(run, "findings"), all_findings);
}

static bool same_table(const json_t *left, const json_t *right)
{
    return strcmp(text_of(left, "input"), text_of(right, "input")) == 0 &&
           strcmp(text_of(left, "arch"), text_of(right, "arch")) == 0;
}

static void print_runs(const json_t *all_runs, bool all_findings)
{
    for (size_t next = 0; next < json_array_size(all_runs);) {
        g_autoptr(GPtrArray) runs = g_ptr_array_new();
        const json_t *first = json_array_get(all_runs, next);

        for (; next < json_array_size(all_runs) && same_table(first, json_array_get(all_runs, next)); next++)
            g_ptr_array_add(runs, json_array_get(all_runs, next));
        line(BOLD, "%s: %s, %lld samples, against %s", text_of(first, "input"), text_of(first, "arch"),
             (long long)member_count(first, "samples"), is_against_gdb(first) ? "GDB" : "execution");
        print_table(runs);
        print_footnotes(runs);
        for (guint i = 0; i < runs->len; i++)
            print_run(runs->pdata[i], all_findings);
        putchar('\n');
    }
}

/* Of the entries for the same input as the one at `start`, the first that is the most complete. */
static const json_t *best_of_input(const json_t *entries, size_t start, size_t *end)
{
    const json_t *best = json_array_get(entries, start);

    for (*end = start; *end < json_array_size(entries) && same_table(best, json_array_get(entries, *end));
         ++*end)
        if (share_of(json_array_get(entries, *end), "complete") > share_of(best, "complete"))
            best = json_array_get(entries, *end);
    return best;
}

static void print_breakdown(const json_t *best)
{
    size_t index;
    json_t *part;

    json_array_foreach (json_object_get(best, "modules"), index, part)
        if (index < LISTED_THREADS)
            line(NULL, "  %s stops in %s on %.1f%%: %s", text_of(best, "unwinder"), text_of(part, "module"),
                 share_of(part, "share"), text_of(part, "cause"));
    json_array_foreach (json_object_get(best, "threads"), index, part)
        if (index < LISTED_THREADS && json_array_size(json_object_get(best, "threads")) > 1)
            line(NULL, "  thread %lld (%s) has %.1f%% of the samples, %.1f%% of them complete",
                 (long long)member_count(part, "tid"), text_of(part, "command"), share_of(part, "share"),
                 share_of(part, "complete"));
    if (member_count(best, "without_user_registers"))
        line(NULL, "  %lld more samples have no user stack",
             (long long)member_count(best, "without_user_registers"));
    line(NULL, "  GDB was asked about %s", text_of(best, "gdb_selection"));
}

static void print_completeness(const json_t *entries)
{
    for (size_t start = 0, end; start < json_array_size(entries); start = end) {
        const json_t *best = best_of_input(entries, start, &end);

        line(BOLD, "%s: %.1f%% of %lld samples reach a verified root, weighted by period",
             text_of(best, "input"), share_of(best, "complete"), (long long)member_count(best, "samples"));
        for (size_t i = start; i < end; i++) {
            const json_t *entry = json_array_get(entries, i);
            g_autoptr(GString) causes = g_string_new(NULL);
            size_t index;
            json_t *part;

            json_array_foreach (json_object_get(entry, "causes"), index, part)
                g_string_append_printf(causes, "%s%s %.1f%%", index ? ", " : "", text_of(part, "cause"),
                                       share_of(part, "share"));
            line(NULL, "  %-12s %5.1f%%  %s", text_of(entry, "unwinder"), share_of(entry, "complete"),
                 causes->str);
        }
        print_breakdown(best);
        putchar('\n');
    }
}

static void print_advice(const json_t *entries)
{
    for (size_t start = 0, end; start < json_array_size(entries); start = end) {
        const json_t *best = best_of_input(entries, start, &end);
        size_t index;
        json_t *advice;

        json_array_foreach (json_object_get(best, "advice"), index, advice)
            line(NULL, "%s: %s", text_of(best, "input"), json_string_value(advice) ?: "");
        for (size_t i = start; i < end; i++) {
            const json_t *entry = json_array_get(entries, i);

            if (strcmp(text_of(entry, "unwinder"), "perf") == 0 &&
                share_of(entry, "complete") + 1 < share_of(best, "complete"))
                line(NULL,
                     "%s: perf completes %.1f%% of stacks, and %s %.1f%%: use `unwindiff unwind -u %s "
                     "--format folded`",
                     text_of(best, "input"), share_of(entry, "complete"), text_of(best, "unwinder"),
                     share_of(best, "complete"), text_of(best, "unwinder"));
        }
    }
}

void results_print_failures(const json_t *results)
{
    size_t index, inner;
    json_t *run, *finding;

    json_array_foreach (json_object_get(results, "runs"), index, run) {
        if (json_is_false(json_object_get(run, "passed")))
            line(BOLD, "%s on %s (%s)", text_of(run, "unwinder"), text_of(run, "target"),
                 text_of(run, "arch"));
        json_array_foreach (json_object_get(run, "findings"), inner, finding)
            if (json_is_true(json_object_get(finding, "fails")))
                print_finding(finding);
    }
}

void results_print(const json_t *results, bool all_findings)
{
    size_t index;
    json_t *entry;

    print_completeness(json_object_get(results, "completeness"));
    print_runs(json_object_get(results, "runs"), all_findings);
    json_array_foreach (json_object_get(results, "cfi"), index, entry)
        print_cfi(entry, all_findings);
    print_advice(json_object_get(results, "completeness"));
    results_print_conclusion(results);
}
