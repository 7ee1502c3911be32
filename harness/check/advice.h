/* What to do about broken stacks, in sentences. Each function adds to a list of texts, if it is worth it. */
#ifndef UNWINDIFF_HARNESS_CHECK_ADVICE_H
#define UNWINDIFF_HARNESS_CHECK_ADVICE_H

#include "harness/check/shortfall.h"
#include "harness/results/results.h"

/* `share` is the percentage of the stacks that it helps. */
void advise_remedy(GPtrArray **advice, enum remedy remedy, double share, uint64_t dump_size);
void advise_on_module(GPtrArray **advice, const struct share *entry);

#endif
