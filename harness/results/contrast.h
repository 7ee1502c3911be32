/* Finds what some failed steps have in common, and the passed ones lack. docs/groups.md has the method. */
#ifndef UNWINDIFF_HARNESS_RESULTS_CONTRAST_H
#define UNWINDIFF_HARNESS_RESULTS_CONTRAST_H

#include "harness/results/results.h"

struct pattern {
    GPtrArray *features; /* texts; none if nothing sets the failures apart */
    GPtrArray *members;  /* as they were given to contrast_add_failed() */
    uint64_t failed_places, passed_places;
    uint64_t sides; /* its architectures, as a set of the contrast's own numbers */
};

/* It borrows the texts that it is given. */
struct contrast;

struct contrast *contrast_create(void);
void contrast_destroy(struct contrast *contrast);

void contrast_add_failed(struct contrast *contrast, const char *arch, const struct failed_steps *steps,
                         void *member);
/*
 * Of struct pattern, so that each member is in one. The runs give the passed steps. With `is_one_bug`,
 * members are split only by a feature with which most steps fail. The caller frees the list.
 */
GPtrArray *contrast_find_patterns(struct contrast *contrast, const GPtrArray *runs, bool is_one_bug);

#endif
