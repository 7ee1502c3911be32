/* A whole bisection: learns the regression from the two ends, drives git, and prints the answer. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_BISECT_SEARCH_H
#define UNWINDIFF_HARNESS_COMMANDS_BISECT_SEARCH_H

#include "harness/commands/bisect/trial.h"

struct search_request {
    const char *repository;
    const char *good, *bad; /* revisions */
    const char *finding;    /* may be NULL */
    bool looks_for_fix;     /* implied where `bad` is an ancestor of `good` */
    bool keeps_products;
    bool resumes; /* takes the verdicts of an earlier run that named no commit */
};

enum search_result {
    SEARCH_FOUND,
    SEARCH_UNDECIDED, /* there is no regression, or untestable commits leave several candidates */
    SEARCH_FAILED,
};

enum search_result bisect_search(struct trial *trial, const struct search_request *request, GError **error);

#endif
