/* One step of a bisection: the command that `git bisect run` runs in each commit's checkout. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_BISECT_STEP_H
#define UNWINDIFF_HARNESS_COMMANDS_BISECT_STEP_H

#include "harness/commands/bisect/regression.h"
#include "harness/commands/bisect/trial.h"

/* As git-bisect(1) reads them. Any other status below 128 would count as "new". */
enum step_status {
    STEP_OLD = 0,
    STEP_NEW = 1,
    STEP_CANNOT_TEST = 125,
    STEP_ABORT = 255,
};

struct step_request {
    const char *checkout;
    const char *good_results, *bad_results; /* paths, or NULL */
    const char *finding;                    /* may be NULL */
    bool looks_for_fix;                     /* then the commits with the finding are the old ones */
};

/* Tells its verdict with message(). The error is set with STEP_ABORT alone. */
enum step_status bisect_step(struct trial *trial, const struct step_request *request, GError **error);
/* The same where the regression is already known, so that the request needs no results. */
enum step_status step_test(struct trial *trial, const struct regression_search *wanted,
                           const struct step_request *request, GError **error);

#endif
