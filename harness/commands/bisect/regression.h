/* The one regression that a bisection follows, and whether a commit's results show it. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_BISECT_REGRESSION_H
#define UNWINDIFF_HARNESS_COMMANDS_BISECT_REGRESSION_H

#include "harness/results/results.h"

/* The caller sets the first four; the results and the id are borrowed, and each may be NULL. */
struct regression_search {
    const struct results *good, *bad;
    const char *id;
    bool is_recorded_afresh; /* so sample numbers do not carry over, and findings are compared by count */

    /* What regression_choose() finds. */
    GPtrArray *regressions;        /* of struct change, most samples first */
    const struct change *followed; /* one of them; NULL if there is none, or none has the id */
};

/* Needs both results. Fails if they cannot be compared. */
bool regression_choose(struct regression_search *wanted, GError **error);
void regression_search_clear(struct regression_search *wanted);

typedef struct regression_search regression_search_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(regression_search_t, regression_search_clear)

enum presence {
    REGRESSION_ABSENT,
    REGRESSION_PRESENT,
    REGRESSION_HIDDEN, /* another fault is in the way, so there is no telling; the error says which */
    REGRESSION_ERROR,
};

/* With REGRESSION_PRESENT, `*shown` is the regression as these results have it. The caller frees it. */
enum presence regression_look_for(const struct regression_search *wanted, const struct results *results,
                                  struct change **shown, GError **error);

/* "12 samples wrong-frame (unwinder) in leaf, app [1f0c…]". The caller frees it. */
char *regression_describe(const struct change *regression);

#endif
