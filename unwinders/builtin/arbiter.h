/* The one place that decides when the tables are not to be trusted, and which source is asked instead. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_ARBITER_H
#define UNWINDIFF_UNWINDERS_BUILTIN_ARBITER_H

#include "unwinders/builtin/sources.h"

/* Keeps, mends or replaces what the tables have put in a draft, by what else the files show. */
void arbiter_choose_row(struct draft *draft);
/* Returns false at the root too. Nothing is guessed for want of memory or of a file. */
bool arbiter_find_caller(struct walk *walk, const struct frame_state *callee, struct frame_state *caller);

enum restoration {
    NOT_RESTORED,
    LIKELY_RESTORED, /* the slot was once inside the frame, so it is better evidence if it was sampled */
    RESTORED,
};

/*
 * Compilers leave a register's rule in place after the epilogue has popped it, so its slot is below SP, where
 * a sample has nothing. But a leaf may also keep a live value there. The code that is still to run tells
 * which: it leaves a restored register alone.
 *
 * The rule is one of the tables', at an exact pc. `deepest_offset` is its row's.
 */
enum restoration arbiter_find_restoration(struct unwindiff_space *space, uint64_t pc, const struct rule *rule,
                                          int64_t deepest_offset);

#endif
