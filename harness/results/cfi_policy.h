/* Decides whether the check of the CFI itself passes. */
#ifndef UNWINDIFF_HARNESS_RESULTS_CFI_POLICY_H
#define UNWINDIFF_HARNESS_RESULTS_CFI_POLICY_H

#include "harness/results/results.h"

/* Marks each finding under "cfi" with whether it fails. `failing_causes` is a set of CAUSE_BIT()s. */
bool cfi_policy_apply(struct results *results, unsigned failing_causes);
/* Whether some code was named with --only. */
bool cfi_policy_has_chosen_code(const struct results *results);

#endif
