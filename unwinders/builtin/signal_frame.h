/* The row for a signal trampoline, from the kernel's layout of the saved context. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_SIGNAL_FRAME_H
#define UNWINDIFF_UNWINDERS_BUILTIN_SIGNAL_FRAME_H

#include "unwinders/builtin/code_view.h"

void signal_frame_row(const struct unwindiff_space *space, const struct shape_match *trampoline,
                      struct row *row);

/*
 * Whether the CFI's row for a trampoline is to be used instead. Some kernels' vDSOs have rules that skip the
 * interrupted frame, and those of QEMU 10's for i386 are off by a word.
 */
bool signal_frame_agrees(const struct unwindiff_space *space, const struct shape_match *trampoline,
                         const struct row *row);

#endif
