/* A sample's whole call chain, as perf gives it: the kernel's recorded frames, then the user's. */
#ifndef UNWINDIFF_HARNESS_VIEWS_STACKS_CHAIN_H
#define UNWINDIFF_HARNESS_VIEWS_STACKS_CHAIN_H

#include "harness/samples/maps/recording.h"
#include "harness/views/stacks/names.h"

/* The stop of a chain that the kernel recorded, which does not say whether it is whole. */
#define STOP_RECORDED "recorded"

/* A physical frame, or a function that is inlined in the next one. */
struct chain_link {
    uint64_t pc;
    bool in_kernel, is_inlined;
    const struct module *module;       /* NULL in the kernel, and outside any */
    const char *function;              /* NULL without a name */
    uint64_t start;                    /* the function's run-time address, or 0 */
    const struct source_frame *source; /* NULL unless its file is known */
};

/* A chain is an array of struct chain_link, innermost first. */
GArray *chain_create(void);
/* `stack` may be NULL, for the user's frames that the kernel recorded. */
void chain_fill(GArray *chain, struct recording *recording, struct namer *namer, const struct sample *sample,
                const struct stack *stack);

/* Prints a sample as `perf script` does. `stack` may be NULL; a comment says why one ends before its root. */
void chain_print(const GArray *chain, const struct sample *sample, const struct stack *stack);

#endif
