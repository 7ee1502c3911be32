/*
 * Judges inputs, and gives the results of docs/results.md. Whether they pass is for results/policy.h to say.
 */
#ifndef UNWINDIFF_HARNESS_CHECK_CHECK_H
#define UNWINDIFF_HARNESS_CHECK_CHECK_H

#include "harness/check/checker.h"
#include "harness/check/selection.h"
#include "harness/check/shortfall.h"
#include "harness/results/results.h"

/* Sees each stack whose completeness is measured. */
struct stack_observer {
    /* `index` is that of the input and the unwinder in the results' completeness. `stack` may be NULL. */
    void (*add)(void *data, size_t index, struct recording *recording, const struct sample *sample,
                const struct stack *stack, const struct shortfall *shortfall);
    /* The recording is about to be closed. */
    void (*end_input)(void *data);
    void *data;
};

/* All zeroes is a plain `check`. */
struct check_options {
    struct checker_options checker;
    const char *symfs;
    char **only;               /* MODULE[:FUNCTION], ending with NULL; or NULL */
    const GArray *samples;     /* results/ranges.h: judge these alone; or NULL */
    bool measure_completeness; /* even where the input has true stacks */
    bool strict_cfi;
    const struct stack_observer *observer; /* or NULL */
    struct selection *selection;           /* or NULL */
};

/* `paths` ends with NULL. */
struct results *check_inputs(const struct check_options *options, const char *const *paths, GError **error);

#endif
