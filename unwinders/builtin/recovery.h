/* Finds a frame's caller: by the CFI, and where that is silent or absurd, by other evidence. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_RECOVERY_H
#define UNWINDIFF_UNWINDERS_BUILTIN_RECOVERY_H

#include "unwinders/builtin/step.h"

/* Returns false at the root too. Nothing is guessed for want of memory or of a file. */
bool find_caller(struct walk *walk, const struct frame_state *callee, struct frame_state *caller);

#endif
