/* Compares two results sample for sample. */
#ifndef UNWINDIFF_HARNESS_RESULTS_BASELINE_H
#define UNWINDIFF_HARNESS_RESULTS_BASELINE_H

#include "harness/results/results.h"

/* The "baseline" object of docs/results.md, with nothing compared yet. */
json_t *baseline_create(void);
/*
 * Adds how `new_results` differ from `old_results`. Fails unless each run of the former has a partner in the
 * latter, from the same capture and against the same reference.
 */
bool baseline_add(json_t *baseline, const json_t *old_results, const json_t *new_results, GError **error);
/* Both of those. */
json_t *baseline_compare(const json_t *old_results, const json_t *new_results, GError **error);
/* Adds the lists and counts of another "baseline" object. */
void baseline_merge(json_t *baseline, const json_t *other);

/*
 * The entries of "broken" whose samples were correct, and so are not in "worse" too. The caller frees them.
 */
json_t *baseline_newly_broken(const json_t *baseline);

#endif
