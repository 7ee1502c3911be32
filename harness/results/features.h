/* The features that a step can have, as docs/groups.md lists them. One is a word, or a kind and a value. */
#ifndef UNWINDIFF_HARNESS_RESULTS_FEATURES_H
#define UNWINDIFF_HARNESS_RESULTS_FEATURES_H

#include <stdbool.h>

/* The adapter has said that its build does not read the section that the row is in. */
#define FEATURE_LEFT_OUT "left-out"

bool feature_is_known(const char *feature);
/* Of two features that tell the same steps apart, the one of lower rank says more about why. */
unsigned feature_rank(const char *feature);
/* A clause that can follow "where". The caller frees it. */
char *feature_describe(const char *feature);

#endif
