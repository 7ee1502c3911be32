/* What the kernel would have found in a sample by frame pointers, as for `perf record --call-graph fp`. */
#ifndef UNWINDIFF_HARNESS_CHECK_FRAME_CHAIN_H
#define UNWINDIFF_HARNESS_CHECK_FRAME_CHAIN_H

#include "harness/samples/maps/sample.h"

/*
 * Whether the dump shows a chain that has most of the first `count` frames of the answer, and then goes on.
 * With `may_change_stack`, a pointer to anywhere counts as going on, and otherwise only one up the stack.
 */
bool frame_chain_goes_further(const struct sample *sample, const struct stack *answer, size_t count,
                              bool may_change_stack);

#endif
