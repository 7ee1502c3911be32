/* Takes away from a reduced sample whatever a test does not miss: modules, memory ranges and stack bytes. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REDUCE_SHRINK_H
#define UNWINDIFF_HARNESS_COMMANDS_REDUCE_SHRINK_H

#include "harness/commands/reduce/reduced_sample.h"

/* Whether the reduced, as it stands, still shows what it should. It sets the error if it cannot tell. */
typedef bool reduced_sample_test(void *data, const struct reduced_sample *reduced, GError **error);

/*
 * The reduced must pass the test, and still does afterwards. At most `clearing_trials` tests are spent on
 * clearing the bytes that remain.
 */
bool shrink_sample(struct reduced_sample *reduced, reduced_sample_test *test, void *data,
                   unsigned clearing_trials, GError **error);

#endif
