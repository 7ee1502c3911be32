/* A sample's whole call chain, as perf gives it: the kernel's recorded frames, then the user's. */
#ifndef UNWINDIFF_HARNESS_VIEWS_STACKS_CHAIN_H
#define UNWINDIFF_HARNESS_VIEWS_STACKS_CHAIN_H

#include "harness/samples/maps/frame_place.h"
#include "harness/samples/maps/recording.h"

struct chain_link {
    uint64_t pc;
    bool in_kernel;
    struct frame_place place; /* in the kernel, it has no module */
};

/* A chain is an array of struct chain_link, innermost first. */
GArray *chain_create(void);
/* Leaves the chain with the sample's kernel frames alone. */
void chain_start(GArray *chain, struct recording *recording, const struct sample *sample);
void chain_add_user_frame(GArray *chain, const struct sample *sample, uint64_t pc, enum frame_kind kind);

/* Prints a sample as `perf script` does. `stack` may be NULL; a comment says why one ends before its root. */
void chain_print(const GArray *chain, const struct sample *sample, const struct stack *stack);

#endif
