/* Takes away from a specimen whatever a test does not miss: modules, memory ranges and stack bytes. */
#ifndef UNWINDIFF_HARNESS_REDUCE_SHRINK_H
#define UNWINDIFF_HARNESS_REDUCE_SHRINK_H

#include "harness/reduce/specimen.h"

/* Whether the specimen, as it stands, still shows what it should. It sets the error if it cannot tell. */
typedef bool specimen_test(void *data, const struct specimen *specimen, GError **error);

/*
 * The specimen must pass the test, and still does afterwards. At most `clearing_trials` tests are spent on
 * clearing the bytes that remain.
 */
bool shrink_specimen(struct specimen *specimen, specimen_test *test, void *data, unsigned clearing_trials,
                     GError **error);

#endif
