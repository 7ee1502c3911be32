#include "harness/commands/bisect/comparison.h"

#include "harness/results/baseline.h"
#include "harness/results/policy.h"

/* Two builds call themselves by one name, so each gets another unless the user gave one. */
static char *named_spec(const char *spec, const char *name)
{
    size_t length = strcspn(spec, "=/");

    return length > 0 && spec[length] == '=' ? g_strdup(spec) : g_strconcat(name, "=", spec, NULL);
}

static bool add_pair(struct baseline *baseline, struct run *old_run, struct run *new_run, GError **error)
{
    g_autoptr(GPtrArray) old_runs = NULL, new_runs = NULL;

    /* Only the new build is under test. */
    old_run->requested = optional_of(false);
    parts_add(&old_runs, old_run);
    parts_add(&new_runs, new_run);
    return baseline_add(baseline, old_runs, new_runs, error);
}

/* check_inputs() gives the runs of each input and architecture together, in the order of the unwinders. */
static bool pair_runs(struct results *results, GError **error)
{
    const GPtrArray *runs = results->runs;

    results->baseline = part_new(&baseline_schema);
    for (guint i = 0; i + 1 < list_length(runs); i += 2)
        if (!add_pair(results->baseline, runs->pdata[i], runs->pdata[i + 1], error))
            return false;
    return true;
}

struct results *comparison_run(struct check_options options, const char *old_spec, const char *new_spec,
                               char *const *inputs, GError **error)
{
    g_autofree char *old_named = named_spec(old_spec, "old");
    g_autofree char *new_named = named_spec(new_spec, "new");

    options.checker.unwinders = (char *[]){old_named, new_named, NULL};
    options.selection->on_decline = DECLINE_SKIPS_INPUT;

    g_autoptr(results_t) results = check_inputs(&options, (const char *const *)inputs, error);

    if (!results || !pair_runs(results, error))
        return NULL;
    policy_apply(&(struct policy){0}, results);
    selection_add_warnings(options.selection, results);
    return g_steal_pointer(&results);
}

void comparison_print_totals(const struct results *results)
{
    printf("%-12s %8s %10s %14s %14s\n", "", "inputs", "samples", "correct before", "correct after");
    for (size_t i = 0; i < arch_count(); i++) {
        uint64_t inputs = 0, samples = 0, before = 0, after = 0;

        for (guint j = 0; j < list_length(results->runs); j += 2) {
            const struct run *old_run = results->runs->pdata[j], *new_run = results->runs->pdata[j + 1];

            if (strcmp(old_run->arch, arch_at(i)->name) != 0)
                continue;
            inputs++;
            samples += old_run->samples;
            before += old_run->outcomes[OUTCOME_CORRECT];
            after += new_run->outcomes[OUTCOME_CORRECT];
        }
        if (inputs > 0)
            printf("%-12s %8" PRIu64 " %10" PRIu64 " %14" PRIu64 " %14" PRIu64 "\n", arch_at(i)->name, inputs,
                   samples, before, after);
    }
    putchar('\n');
}
