/*
 * Judges inputs, and gives the results of docs/results.md. Whether they pass is for results/policy.h to say.
 */
#ifndef UNWINDIFF_HARNESS_CHECK_CHECK_H
#define UNWINDIFF_HARNESS_CHECK_CHECK_H

#include "harness/check/checker.h"
#include "harness/results/results.h"

/* All zeroes is a plain `check`. */
struct check_options {
    struct checker_options checker;
    const char *symfs;
    char **only;               /* MODULE[:FUNCTION], ending with NULL; or NULL */
    const GArray *samples;     /* results/ranges.h: judge these alone; or NULL */
    bool measure_completeness; /* even where the input has true stacks */
    bool strict_cfi;
};

/* `paths` ends with NULL. */
struct results *check_inputs(const struct check_options *options, const char *const *paths, GError **error);

#endif
