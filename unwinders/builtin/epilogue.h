/*
 * Compilers leave a register's rule in place after the epilogue has popped it, so its slot is below SP, where
 * a sample has nothing. But a leaf may also keep a live value there. The code that is still to run tells
 * which: it leaves a restored register alone.
 */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_EPILOGUE_H
#define UNWINDIFF_UNWINDERS_BUILTIN_EPILOGUE_H

#include "unwinders/builtin/space.h"

enum restoration {
    NOT_RESTORED,
    LIKELY_RESTORED, /* its slot was once inside the frame, so the slot is better evidence if it was sampled
                      */
    RESTORED,
};

/* For a CFI rule whose slot is below SP at an exact pc. `deepest_offset` is its row's. */
enum restoration find_restoration(struct unwindiff_space *space, uint64_t pc, const struct rule *rule,
                                  int64_t deepest_offset);

#endif
