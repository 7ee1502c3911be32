/* Why one stack does not reach a verified root, and what would help. It goes on from the judge's ending. */
#ifndef UNWINDIFF_HARNESS_CHECK_SHORTFALL_H
#define UNWINDIFF_HARNESS_CHECK_SHORTFALL_H

#include "harness/check/judge/walk.h"

/* The most that perf copies of a stack. */
#define LARGEST_DUMP 65528

/* Causes that only completeness has. */
#define SHORTFALL_OTHER_STACK "other-stack"
#define SHORTFALL_BEFORE_EXEC "before-exec"
#define SHORTFALL_NO_MAPPING "no-mapping"

enum remedy {
    REMEDY_LARGER_DUMP,
    REMEDY_ADD_FRAME_POINTERS, /* no dump is large enough */
    REMEDY_USE_FRAME_POINTERS, /* the code keeps them already */
    REMEDY_USE_GO_FRAME_POINTERS,
    REMEDY_COUNT,
};

/* The texts live as long as the recording. */
struct shortfall {
    const char *cause;  /* NULL at a verified root */
    const char *module; /* its short name */
    bool is_helped_by[REMEDY_COUNT];
};

/* `answer` is NULL for an architecture that we lack. `tables` are those that its unwinder reads. */
struct shortfall find_shortfall(struct rows *rows, unsigned tables, const struct sample *sample,
                                const struct stack *answer);

#endif
