#include "harness/results/cfi_policy.h"

bool cfi_policy_apply(json_t *results, unsigned failing_causes)
{
    size_t index, inner;
    json_t *entry, *finding;
    bool passed = true;

    json_array_foreach (json_object_get(results, "cfi"), index, entry) {
        json_array_foreach (json_object_get(entry, "findings"), inner, finding) {
            bool fails =
                cause_is_in(finding_cause(finding), failing_causes) && !json_object_get(results, "baseline");

            json_object_set_new(finding, "fails", json_boolean(fails));
            passed &= !fails;
        }
    }
    return passed;
}
