/* The one regression that a bisection follows, and whether a commit's results show it. */
#ifndef UNWINDIFF_HARNESS_BISECT_TRAIL_H
#define UNWINDIFF_HARNESS_BISECT_TRAIL_H

#include "harness/results/results.h"

/* The caller sets the first four; the results and the id are borrowed, and each may be NULL. */
struct trail {
    const json_t *good, *bad;
    const char *id;
    bool is_recorded_afresh; /* so sample numbers do not carry over, and findings are compared by count */

    /* What trail_learn() finds. */
    json_t *regressions;    /* as in a baseline's "broken", most samples first */
    const json_t *followed; /* one of them; NULL if there is none, or none has the id */
};

/* Needs both results. Fails if they cannot be compared. */
bool trail_learn(struct trail *trail, GError **error);
void trail_clear(struct trail *trail);

typedef struct trail trail_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trail_t, trail_clear)

enum sighting {
    SIGHTING_ABSENT,
    SIGHTING_PRESENT,
    SIGHTING_HIDDEN, /* another fault is in the way, so there is no telling; the error says which */
    SIGHTING_FAILED,
};

/* With SIGHTING_PRESENT, `*shown` is the regression as these results have it. The caller frees it. */
enum sighting trail_look(const struct trail *trail, const json_t *results, json_t **shown, GError **error);

/* "12 samples wrong-frame (unwinder) in leaf, app [1f0c…]". The caller frees it. */
char *trail_describe(const json_t *regression);

#endif
