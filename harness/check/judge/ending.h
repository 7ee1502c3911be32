/* Where a stack ends, and why, going by the files and the sample and not by the unwinder's own word. */
#ifndef UNWINDIFF_HARNESS_CHECK_JUDGE_ENDING_H
#define UNWINDIFF_HARNESS_CHECK_JUDGE_ENDING_H

#include "harness/check/judge/walk.h"

struct ending {
    enum cause cause;            /* CAUSE_NONE at a verified root */
    const struct module *module; /* of the frame to blame; NULL outside any */
    bool changes_stack;          /* Go has switched stacks there, and the cause is CAUSE_UNKNOWN */
    bool dump_is_full;           /* a larger one might have held more */
};

/* The answer must have a frame. `tables` are those that its unwinder reads. */
struct ending find_ending(struct rows *rows, unsigned tables, const struct sample *sample,
                          const struct stack *answer);

#endif
