/* The sums over several inputs: a row for each architecture and unwinder. */
#include "arch/arch.h"
#include "harness/views/terminal/parts.h"

/* With more inputs than this, only those that fail get a table. */
#define LISTED_INPUTS 8

struct total {
    const struct run *first;
    uint64_t inputs, samples, correct, own_faults, other_faults, not_judged, failing_inputs;
};

static struct total *total_for(GArray *totals, const struct run *run)
{
    for (guint i = 0; i < totals->len; i++) {
        struct total *total = &g_array_index(totals, struct total, i);

        if (strcmp(total->first->unwinder, run->unwinder) == 0 &&
            run_is_against_gdb(total->first) == run_is_against_gdb(run))
            return total;
    }
    g_array_append_val(totals, (struct total){.first = run});
    return &g_array_index(totals, struct total, totals->len - 1);
}

static void add_run(struct total *total, const struct run *run)
{
    uint64_t own = 0;

    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        own += cause_is_in(cause, UNWINDER_CAUSES) ? run->causes[cause] : 0;
    total->inputs++;
    total->samples += run->samples;
    total->correct += run->outcomes[OUTCOME_CORRECT];
    total->own_faults += own;
    total->other_faults += run_failed_count(run) - own;
    total->not_judged += run->samples - run_judged_count(run);
    total->failing_inputs += is_given_as_false(run->passed);
}

static void print_rows(const struct results *results, const char *arch, int width)
{
    g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(struct total));

    list_foreach (const struct run, run, results->runs)
        if (strcmp(run->arch, arch) == 0)
            add_run(total_for(totals, run), run);
    for (guint i = 0; i < totals->len; i++) {
        const struct total *total = &g_array_index(totals, struct total, i);

        line(total->failing_inputs ? RED : NULL,
             "  %-8s %-*s %7" PRIu64 " %8" PRIu64 " %10" PRIu64 " %10" PRIu64 " %10" PRIu64 " %12" PRIu64
             " %11" PRIu64 "%s",
             arch, width, total->first->unwinder, total->inputs, total->failing_inputs, total->samples,
             total->correct, total->own_faults, total->other_faults, total->not_judged,
             run_is_against_gdb(total->first) ? "  against GDB" : "");
    }
}

/* The runs of an input are together. */
static guint count_inputs(const GPtrArray *runs)
{
    const char *last = NULL;
    guint count = 0;

    list_foreach (const struct run, run, runs) {
        count += g_strcmp0(run->input, last) != 0;
        last = run->input;
    }
    return count;
}

bool totals_stand_for(const GPtrArray *runs, const GPtrArray *all_runs)
{
    list_foreach (const struct run, run, runs)
        if (is_given_as_false(run->passed))
            return false;
    return count_inputs(all_runs) > LISTED_INPUTS;
}

void print_totals(const struct results *results, bool all_findings)
{
    guint inputs = count_inputs(results->runs);
    int width = strlen("unwinder");

    list_foreach (const struct run, run, results->runs)
        width = MAX(width, (int)strlen(run->unwinder));
    if (inputs < 2)
        return;
    line(BOLD, "Totals of %u inputs%s", inputs,
         inputs > LISTED_INPUTS && !all_findings ? "; --all-findings shows those that pass too" : "");
    line(NULL, "  %-8s %-*s %7s %8s %10s %10s %10s %12s %11s", "arch", width, "unwinder", "inputs", "failing",
         "samples", "correct", "own fault", "other cause", "not judged");
    for (size_t i = 0; i < arch_count(); i++)
        print_rows(results, arch_at(i)->name, width);
    putchar('\n');
}
