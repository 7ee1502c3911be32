/* Compares two results sample for sample. */
#ifndef UNWINDIFF_HARNESS_RESULTS_BASELINE_H
#define UNWINDIFF_HARNESS_RESULTS_BASELINE_H

#include "harness/results/results.h"

/*
 * The "baseline" object of docs/results.md, with its lists "broken" and "fixed". Fails unless each run of
 * `new_results` has a partner in `old_results`, from the same capture and against the same reference.
 */
json_t *baseline_compare(const json_t *old_results, const json_t *new_results, GError **error);

#endif
