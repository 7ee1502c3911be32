/* Compares two results sample for sample. */
#ifndef UNWINDIFF_HARNESS_RESULTS_BASELINE_H
#define UNWINDIFF_HARNESS_RESULTS_BASELINE_H

#include "harness/results/results.h"

/*
 * Adds how the new runs differ from the old. Fails unless each new run has a partner among the old, from the
 * same capture and against the same reference.
 */
bool baseline_add(struct baseline *baseline, const GPtrArray *old_runs, const GPtrArray *new_runs,
                  GError **error);
/* The same, as a new baseline. */
struct baseline *baseline_compare(const struct results *old, const struct results *new, GError **error);
void baseline_merge(struct baseline *baseline, const struct baseline *other);

/* The broken changes whose samples were correct, and so are not also worse. The caller frees the array. */
GPtrArray *baseline_newly_broken(const struct baseline *baseline);

#endif
