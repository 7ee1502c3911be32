/* Finds the earlier samples that a fault depends on, as one in an unwinder's cache does. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REDUCE_HISTORY_H
#define UNWINDIFF_HARNESS_COMMANDS_REDUCE_HISTORY_H

#include "harness/commands/reduce/shrink.h"

/*
 * Fills `reduced->earlier` with as few samples as it can find that let the reduced pass the test. Returns
 * false, without an error, if even all of them do not.
 */
bool history_find(struct reduced_sample *reduced, reduced_sample_test *test, void *data, GError **error);

#endif
