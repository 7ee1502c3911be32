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

struct code_path {
    enum walk_ending ending;
    bool is_from_entry;
    bool loses_sp;         /* from the entry: SP has been replaced on the way, even if there is no ending */
    bool may_have_strayed; /* into the next function, after a call that does not return */
    bool crosses_call;     /* which might not return, so that the rest is not this function's way out */
    /* Bit N is set if the path stores to the Nth word above the caller's SP, as an outlined prologue does. */
    uint64_t stored_words;
    uint64_t untouched; /* the registers that the path leaves alone */
};

/* Fills in the row's CFA, rules and return column, unless the ending is ENDING_NONE. */
struct code_path code_walk(const struct unwindiff_space *space, const struct code_view *code, uint64_t pc,
                           bool is_return_address, struct row *row);

/*
 * The other way: follows what a function has done from its entry to a pc. The ending is ENDING_RETURN if it
 * gets there. The row is as row_of_path_end() makes it.
 */
struct code_path code_walk_from_entry(const struct unwindiff_space *space, const struct code_view *code,
                                      uint64_t entry, uint64_t pc, unsigned likely_base, struct row *row);
/* Whether the code from an address to its first call is a prologue. */
bool code_starts_frame(const struct unwindiff_space *space, const struct code_view *code, uint64_t address);

/* The row in a PLT stub. */
void row_in_stub(const struct unwindiff_space *space, const struct shape_match *stub, struct row *row);

#endif
