/* How the answer to one sample changed between two builds. docs/results.md gives the rules. */
#ifndef UNWINDIFF_HARNESS_RESULTS_SAMPLE_CHANGE_H
#define UNWINDIFF_HARNESS_RESULTS_SAMPLE_CHANGE_H

#include "harness/results/results.h"

/* What a run says about a sample. */
struct standing {
    bool is_judged;
    const struct finding *finding; /* NULL if the sample is correct, or not judged */
    bool has_values;               /* false if the run does not tell how much of the answer was right */
    struct right_values values;
};

enum change_kind sample_change(const struct standing *old, const struct standing *new);
/* Whether the new answer has the same right frames, but claims fewer stack pointers or registers in them. */
bool sample_claims_less(const struct standing *old, const struct standing *new);

#endif
