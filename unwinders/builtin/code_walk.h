/*
 * Derives a row without CFI, by following the instructions from a pc to a return. Whatever the function has
 * done so far, the ABI says that at its return SP and the callee-saved registers are the caller's.
 */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_CODE_WALK_H
#define UNWINDIFF_UNWINDERS_BUILTIN_CODE_WALK_H

#include "unwinders/builtin/code_view.h"

enum walk_ending {
    ENDING_NONE,
    ENDING_JUMP, /* only an indirect jump was found, and taken for a tail call */
    ENDING_PLT,
    ENDING_RETURN,
};

/* Fills in the row's CFA, rules and return column, unless the ending is ENDING_NONE. */
enum walk_ending code_walk(const struct unwindiff_space *space, const struct code_view *code, uint64_t pc,
                           struct row *row);

/* The row of a function that has only pushed so many bytes since it was called. */
void row_at_entry(const struct unwindiff_space *space, int pushed, struct row *row);

#endif
