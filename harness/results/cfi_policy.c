#include "harness/results/cfi_policy.h"

static bool is_of_all_code(const json_t *entry)
{
    return json_is_true(json_object_get(entry, "all_code"));
}

bool cfi_policy_has_chosen_code(const json_t *results)
{
    size_t index;
    json_t *entry;

    json_array_foreach (json_object_get(results, "cfi"), index, entry)
        if (!is_of_all_code(entry))
            return true;
    return false;
}

static bool members_equal(const json_t *one, const json_t *other, const char *key)
{
    return json_equal(json_object_get(one, key), json_object_get(other, key));
}

/*
 * Whoever names an unwinder and no code is asking about that unwinder's failures, and the rest of the CFI is
 * only reported. Nor does a fault fail that some unwinder is expected to fail at.
 */
static bool is_only_reported(const json_t *results, const json_t *entry, const json_t *fault)
{
    size_t index, inner;
    json_t *run, *finding;

    if (!is_of_all_code(entry))
        return false;
    if (json_is_true(json_object_get(json_array_get(json_object_get(results, "runs"), 0), "requested")))
        return true;
    json_array_foreach (json_object_get(results, "runs"), index, run)
        json_array_foreach (json_object_get(run, "findings"), inner, finding)
            if (json_object_get(finding, "expected") && members_equal(run, entry, "input") &&
                members_equal(finding, fault, "cause") && members_equal(finding, fault, "module") &&
                members_equal(finding, fault, "symbol"))
                return true;
    return false;
}

/* Results of version 1 may lack the counts, and then say nothing either way. */
static void require_some_check(json_t *results, const json_t *entry)
{
    if (!json_object_get(entry, "samples_checked") || member_count(entry, "samples_checked") ||
        member_count(entry, "samples_wrong"))
        return;

    /* A perf recording can still show where CFI is absent. */
    bool fails = !is_of_all_code(entry) || json_is_true(json_object_get(entry, "checked"));

    results_append(results, fails ? "problems" : "warnings",
                   json_sprintf("on no sample of %s could the CFI of %s be checked",
                                json_member_text(entry, "input"), json_member_text(entry, "only")));
}

bool cfi_policy_apply(json_t *results, unsigned failing_causes)
{
    size_t index, inner;
    json_t *entry, *finding;
    bool passed = true;

    json_array_foreach (json_object_get(results, "cfi"), index, entry) {
        json_array_foreach (json_object_get(entry, "findings"), inner, finding) {
            bool fails = cause_is_in(finding_cause(finding), failing_causes) &&
                         !json_object_get(results, "baseline") && !is_only_reported(results, entry, finding);

            json_object_set_new(finding, "fails", json_boolean(fails));
            passed &= !fails;
        }
        if (cause_is_in(CAUSE_BAD_CFI, failing_causes))
            require_some_check(results, entry);
    }
    return passed;
}
