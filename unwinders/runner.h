/*
 * Calls an unwinder's operations on numbered address spaces, and times them. An adapter and the harness
 * both use it, so an unwinder is timed alike on either side of the pipe.
 */
#ifndef UNWINDIFF_UNWINDERS_RUNNER_H
#define UNWINDIFF_UNWINDERS_RUNNER_H

#include "unwinders/protocol.h"

/* Set `operations` and `arch`, and leave the rest zero. */
struct runner {
    const struct unwinder_operations *operations;
    const struct arch *arch;
    void *spaces[PROTOCOL_MAX_SPACES];
    uint64_t set_up_nanoseconds; /* charged to the next sample, so that loading tables early is not free */
};

void runner_prepare(struct runner *runner, uint32_t space);
void runner_add_module(struct runner *runner, uint32_t space, const struct module_layout *module);
void runner_flush(struct runner *runner, uint32_t space);
/* Always leaves an answered stack with a stop reason. */
void runner_unwind(struct runner *runner, uint32_t space, const struct snapshot *snapshot, unsigned flags,
                   struct stack *stack);
/* Does nothing to a space that is not prepared. */
void runner_finish(struct runner *runner, uint32_t space);
void runner_finish_all(struct runner *runner);

#endif
