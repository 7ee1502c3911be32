/* The registers that the kernel saves in a signal frame, which sigreturn loads again. */
#ifndef UNWINDIFF_HARNESS_RECORD_SHADOW_SIGNAL_CONTEXT_H
#define UNWINDIFF_HARNESS_RECORD_SHADOW_SIGNAL_CONTEXT_H

#include "harness/record/shadow/internal.h"

/*
 * At a handler's first instruction, finds the context by the values that it must hold. So the truth
 * depends on no layout of signal frames, which is what the unwinders are tested on. 0 if there is none.
 */
uint64_t signal_context_find(const struct shadow *shadow, const struct registers *interrupted);
bool signal_context_read(const struct shadow *shadow, uint64_t address, struct registers *registers);

#endif
