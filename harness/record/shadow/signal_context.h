/* The registers that the kernel saves in a signal frame, which sigreturn loads again. */
#ifndef UNWINDIFF_HARNESS_RECORD_SHADOW_SIGNAL_CONTEXT_H
#define UNWINDIFF_HARNESS_RECORD_SHADOW_SIGNAL_CONTEXT_H

#include "harness/record/engines/engine.h"

/*
 * At a handler's first instruction, finds the context by the values that it must hold. So the truth
 * depends on no layout of signal frames, which is what the unwinders are tested on. 0 if there is none.
 */
uint64_t signal_context_find(const struct engine *engine, const struct register_list *layout,
                             const struct registers *interrupted);
bool signal_context_read(const struct engine *engine, const struct register_list *layout, uint64_t address,
                         struct registers *registers);

#endif
