#include "harness/results/cfi_policy.h"

bool cfi_policy_has_chosen_code(const struct results *results)
{
    list_foreach (const struct cfi_check, check, results->cfi)
        if (!check->all_code)
            return true;
    return false;
}

static bool is_expected_in(const struct run *run, const struct finding *fault)
{
    list_foreach (const struct finding, finding, run->findings)
        if (finding->expected && finding->cause == fault->cause &&
            strcmp(finding->module, fault->module) == 0 && strcmp(finding->symbol, fault->symbol) == 0)
            return true;
    return false;
}

/*
 * Whoever names an unwinder and no code is asking about that unwinder's failures, and the rest of the CFI is
 * only reported. Nor does a fault fail that some unwinder is expected to fail at.
 */
static bool is_only_reported(const struct results *results, const struct cfi_check *check,
                             const struct finding *fault)
{
    const struct run *first = list_at(results->runs, 0);

    if (!check->all_code)
        return false;
    if (first && first->requested.value)
        return true;
    list_foreach (const struct run, run, results->runs)
        if (strcmp(run->input, check->input) == 0 && is_expected_in(run, fault))
            return true;
    return false;
}

bool cfi_policy_apply(struct results *results, unsigned failing_causes)
{
    bool passed = true;

    list_foreach (const struct cfi_check, check, results->cfi) {
        list_foreach (struct finding, finding, check->findings) {
            finding->fails = cause_is_in(finding->cause, failing_causes) && !results->baseline &&
                             !is_only_reported(results, check, finding);
            passed &= !finding->fails;
        }
        /* A perf recording can still show where CFI is absent, so there this is only a warning. */
        if (cause_is_in(CAUSE_BAD_CFI, failing_causes) && cfi_check_is_empty(check))
            texts_add(!check->all_code || check->checked ? &results->problems : &results->warnings,
                      "on no sample of %s could the CFI of %s be checked", check->input, check->only);
    }
    return passed;
}
