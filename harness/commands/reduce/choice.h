/* Which unwinder and which sample a finding's ID stands for. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REDUCE_CHOICE_H
#define UNWINDIFF_HARNESS_COMMANDS_REDUCE_CHOICE_H

#include "harness/results/results.h"

/* Borrowed from the results. */
struct choice {
    const struct run *run;
    const struct finding *finding;
};

/*
 * Several unwinders, and several causes, may share an ID. One that is the unwinder's own fault comes first,
 * then the one with most samples, and a message names the others. `id` may be the start of an ID.
 */
bool choose_finding(const struct results *results, const char *id, struct choice *choice, GError **error);

/* "libdw: short (unwinder) in libc.so.6:qsort". The caller frees it. */
char *choice_describe(const struct choice *choice);

#endif
