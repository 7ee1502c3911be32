#include "harness/views/terminal/terminal.h"

#include "harness/views/terminal/parts.h"

#define LISTED_FAILING 10
#define LISTED_OTHERS 3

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

static const struct run *run_at(const GPtrArray *runs, guint index)
{
    return runs->pdata[index];
}

static char *run_title(const struct run *run)
{
    return g_strchomp(g_strdup_printf("%s %s", run->unwinder, run->unwinder_version));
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
            const char *title = outcome == OUTCOME_CORRECT && run_is_against_gdb(runs->pdata[0])
                                    ? "agrees with GDB"
                                    : outcome_name(outcome);
            int column = MAX((int)strlen(title), 7);
            bool is_shown = outcome <= OUTCOME_EXTRA;

            for (guint i = 0; i < runs->len; i++)
                is_shown |= run_at(runs, i)->outcomes[outcome] > 0;
            if (is_shown && row == 0)
                g_string_append_printf(text, "  %*s", column, title);
            else if (is_shown)
                g_string_append_printf(text, "  %*" PRIu64, column, run_at(runs, row - 1)->outcomes[outcome]);
        }
        line(NULL, "%s", text->str);
    }
}

static void print_unclaimed(const struct run *run)
{
    bool lacks_sp = !run->stack_pointers_checked, lacks_registers = !run->registers_checked;

    if (!run->frames_checked || run_is_against_gdb(run))
        return;
    if (lacks_sp || lacks_registers)
        line(NULL, "  %s claims no %s, so none was checked.", run->unwinder,
             lacks_sp && lacks_registers ? "SP and no registers"
             : lacks_sp                  ? "SP"
                                         : "registers");
}

static void print_footnotes(const GPtrArray *runs)
{
    g_autoptr(GString) apis = g_string_new(NULL);
    uint64_t from_gdb = run_at(runs, 0)->outer_frames_from_gdb;

    list_foreach (const struct run, run, runs)
        if (run->api && *run->api && run_judged_count(run))
            g_string_append_printf(apis, "%s%s", apis->len ? ", " : "", run->api);
    if (apis->len)
        line(NULL, "  APIs tested: %s", apis->str);
    if (from_gdb)
        line(NULL,
             "  In %" PRIu64
             " samples only GDB knows the outer frames, after a distant start. Those are not judged.",
             from_gdb);
    for (guint i = 0; i < runs->len; i++)
        print_unclaimed(runs->pdata[i]);
}

static void print_finding(const struct finding *finding)
{
    bool fails = finding->fails;
    const char *mark = fails ? "FAIL" : finding->expected ? "known" : "";

    line(fails ? RED : NULL, "  %-5s %7" PRIu64 "  %-14s  %-14s  %s in %s  [%s]", mark, finding->count,
         outcome_name(finding->outcome), cause_name(finding->cause), finding->symbol, finding->module,
         finding->id);
    if (outcome_is_fatal(finding->outcome) && finding->excuses)
        line(NULL, "%17sthe CFI there is wrong (bad-cfi)", "");
    if (finding->audit) {
        line(NULL, "%17s%s", "", finding->audit->sentence);
        print_mend(finding->audit, 17, LISTED_OTHERS);
    }
    if (finding->command)
        line(NULL, "%17s%s", "", finding->command);
}

/* Those that fail come first. */
void print_findings(const GPtrArray *findings, bool all)
{
    uint64_t left_out = 0;

    for (int fails = 1; fails >= 0; fails--) {
        int room = fails ? LISTED_FAILING : LISTED_OTHERS;

        list_foreach (const struct finding, finding, findings) {
            if (finding->fails != fails)
                continue;
            if (all || room-- > 0)
                print_finding(finding);
            else
                left_out++;
        }
    }
    if (left_out)
        line(NULL, "%17sand %" PRIu64 " more; --all-findings lists them", "", left_out);
}

static void print_run(const struct run *run, bool all_findings)
{
    g_autofree char *title = run_title(run);
    g_autoptr(GString) causes = g_string_new(NULL);

    if (!list_length(run->findings))
        return;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (run->causes[cause])
            g_string_append_printf(causes, "%s%s %" PRIu64, causes->len ? ", " : "", cause_name(cause),
                                   run->causes[cause]);
    putchar('\n');
    line(BOLD, "%s%s: %s", title, run_is_against_gdb(run) ? " differs from GDB" : "", causes->str);
    if (run->advisory)
        line(NULL, "  not failing: %s", run->advisory);
    print_findings(run->findings, all_findings);
}

static bool share_a_table(const struct run *one, const struct run *other)
{
    return other && strcmp(one->input, other->input) == 0 && strcmp(one->arch, other->arch) == 0;
}

static void print_runs(const GPtrArray *all_runs, bool all_findings)
{
    for (guint next = 0; next < list_length(all_runs);) {
        g_autoptr(GPtrArray) runs = g_ptr_array_new();
        const struct run *first = all_runs->pdata[next];

        while (share_a_table(first, list_at(all_runs, next)))
            g_ptr_array_add(runs, all_runs->pdata[next++]);
        if (!all_findings && totals_stand_for(runs, all_runs))
            continue;
        line(BOLD, "%s: %s, %" PRIu64 " samples, against %s", first->input, first->arch, first->samples,
             run_is_against_gdb(first) ? "GDB" : "execution");
        print_table(runs);
        print_footnotes(runs);
        for (guint i = 0; i < runs->len; i++)
            print_run(runs->pdata[i], all_findings);
        putchar('\n');
    }
}

void results_print_failures(const struct results *results)
{
    int room = LISTED_FAILING;
    uint64_t left_out = 0;

    results_print_failing_groups(results);
    list_foreach (struct run, run, results->runs) {
        if (!is_given_as_false(run->passed))
            continue;
        if (room-- <= 0) {
            left_out++;
            continue;
        }
        line(BOLD, "%s on %s (%s)", run->unwinder, run->target ?: run->input, run->arch);
        list_foreach (struct finding, finding, run->findings)
            if (finding->fails)
                print_finding(finding);
    }
    if (left_out)
        line(NULL, "and %" PRIu64 " more runs that fail; `unwindiff report` lists them", left_out);
}

void results_print(const struct results *results, bool all_findings)
{
    print_completeness(results->completeness);
    print_groups(results->groups, all_findings);
    print_runs(results->runs, all_findings);
    list_foreach (const struct cfi_check, check, results->cfi)
        print_cfi(check, all_findings);
    print_advice(results->completeness);
    print_totals(results, all_findings);
    results_print_conclusion(results);
}
