/* A value in the judge's walk: held, or lost for a reason. */
#ifndef UNWINDIFF_HARNESS_CHECK_JUDGE_VALUE_H
#define UNWINDIFF_HARNESS_CHECK_JUDGE_VALUE_H

#include <stdint.h>

#include "harness/results/verdict.h"

/* It fits two registers, which makes a walk much quicker. */
struct value {
    uint64_t bits;
    uint32_t lost_at;      /* the frame whose step to its caller first lost it */
    enum cause lost : 8;   /* CAUSE_NONE while it is held */
    bool is_undefined : 1; /* lost because the CFI says that it cannot be had */
    bool is_discarded : 1; /* undefined, but its table has no way to say so */
    bool is_scratch;       /* lost because a row counts on a register that no callee has to preserve */
    bool is_unseen;        /* from memory that the sample lacks, or that anything may overwrite */
};

static inline struct value held(uint64_t bits)
{
    return (struct value){.bits = bits};
}

static inline struct value lost(enum cause cause, uint32_t frame)
{
    return (struct value){.lost = cause, .lost_at = frame};
}

#endif
