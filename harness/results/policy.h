/* Decides what in the results fails a check. */
#ifndef UNWINDIFF_HARNESS_RESULTS_POLICY_H
#define UNWINDIFF_HARNESS_RESULTS_POLICY_H

#include "harness/results/expectations.h"

/* All zeroes is a plain `check`. */
struct policy {
    unsigned fail_on; /* more causes, as CAUSE_BIT()s */
    bool strict_cfi;
    double min_complete;     /* a percentage */
    GPtrArray *expectations; /* may be NULL */
    bool whole_corpus, allow_new_versions;
};

/*
 * Sets "fails" and "expected" in each finding, "passed" in each run, and "problems", "warnings" and
 * "passed" and "groups" at the top. With a "baseline" in the results, no finding fails but by being newly
 * broken. Returns "passed".
 */
bool policy_apply(const struct policy *policy, struct results *results);

#endif
