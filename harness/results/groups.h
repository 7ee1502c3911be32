/* Gathers the failures of all runs into probable bugs, as docs/groups.md describes. */
#ifndef UNWINDIFF_HARNESS_RESULTS_GROUPS_H
#define UNWINDIFF_HARNESS_RESULTS_GROUPS_H

#include "harness/results/results.h"

/* Replaces the results' `groups`. Those that fail come first, and then those with most samples. */
void results_group(struct results *results);

#endif
