/*
 * Where stacks end in Go's runtime. Its CFI marks no root on x86, and goes on counting from SP after the code
 * has moved to another stack. So without a true stack, the functions' names are the evidence.
 */
#ifndef UNWINDIFF_HARNESS_CHECK_JUDGE_GO_RUNTIME_H
#define UNWINDIFF_HARNESS_CHECK_JUDGE_GO_RUNTIME_H

#include "harness/samples/maps/sample.h"
#include "unwinders/stack.h"

/* The stop of a stack that has been cut where it switches. */
#define STOP_OTHER_STACK "other-stack"

enum go_boundary {
    GO_NO_BOUNDARY,
    GO_ROOT,
    GO_SWITCH, /* the caller may be on another stack, so the row says nothing about it */
};

enum go_boundary go_boundary_at(const struct sample *sample, const struct frame *frame);
/* The first boundary in a stack, and how many frames there are up to and including it. */
enum go_boundary go_first_boundary(const struct sample *sample, const struct stack *stack, size_t *count);

#endif
