/* The expectations that would make some results pass, once someone has written their reasons. */
#ifndef UNWINDIFF_HARNESS_RESULTS_PROPOSAL_H
#define UNWINDIFF_HARNESS_RESULTS_PROPOSAL_H

#include "harness/results/expectations.h"

/* After policy_apply() with these expectations. */
bool proposal_write(const char *path, const GPtrArray *expectations, const struct results *results,
                    GError **error);

#endif
