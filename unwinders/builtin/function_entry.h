/* Finds where a function without CFI starts, to follow it from there. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_FUNCTION_ENTRY_H
#define UNWINDIFF_UNWINDERS_BUILTIN_FUNCTION_ENTRY_H

#include "unwinders/builtin/code_view.h"

/*
 * Both fill in the row for a pc, and return false if they cannot. A return address may lie past the end of
 * its function, so `address` is within the instruction that counts.
 */
bool row_from_symbol(const struct unwindiff_space *space, const struct code_view *code, uint64_t address,
                     uint64_t pc, struct row *row);
/* For stripped code: takes the nearest prologue from which a path leads to the pc, which has its mode. */
bool row_from_prologue(const struct unwindiff_space *space, const struct code_view *code, uint64_t address,
                       uint64_t pc, struct row *row);

#endif
