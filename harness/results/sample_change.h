/* How the answer to one sample changed between two builds. docs/results.md gives the rules. */
#ifndef UNWINDIFF_HARNESS_RESULTS_SAMPLE_CHANGE_H
#define UNWINDIFF_HARNESS_RESULTS_SAMPLE_CHANGE_H

#include "harness/results/results.h"
#include "harness/results/right_values.h"

/* What a run says about a sample. */
struct standing {
    bool is_judged;
    const json_t *finding; /* NULL if the sample is correct, or not judged */
    bool has_values;       /* false if the run does not tell how much of the answer was right */
    struct right_values values;
};

enum change {
    CHANGE_BROKEN,
    CHANGE_WORSE,
    CHANGE_BETTER,
    CHANGE_FIXED,
    CHANGE_STILL_FAILING,
    CHANGE_NO_LONGER_JUDGED, /* it failed, and nothing shows how it does now */
    CHANGE_NONE,
};

enum change sample_change(const struct standing *old, const struct standing *new);
/* Whether the new answer has the same right frames, but claims fewer stack pointers or registers in them. */
bool sample_claims_less(const struct standing *old, const struct standing *new);

#endif
