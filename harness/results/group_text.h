/* A group in words. */
#ifndef UNWINDIFF_HARNESS_RESULTS_GROUP_TEXT_H
#define UNWINDIFF_HARNESS_RESULTS_GROUP_TEXT_H

#include "harness/results/results.h"

/* The caller frees each text. */
char *group_compose_sentence(const struct failure_group *group);
/* Such as "120 samples in 4 functions; 31 of 33 such steps fail". */
char *group_describe_extent(const struct failure_group *group);
/* Such as "sample 7 of app.capture, in parse, 3 frames deep". */
char *group_describe_example(const struct failure_group *group);

/* The symbols of its findings, each once and in order. The caller frees the list. */
GPtrArray *group_symbols(const struct failure_group *group);

#endif
