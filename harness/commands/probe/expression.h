/* DWARF expressions (DWARF 5, section 2.5), with the frame base, the CFA and entry values. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_PROBE_EXPRESSION_H
#define UNWINDIFF_HARNESS_COMMANDS_PROBE_EXPRESSION_H

#include "harness/commands/probe/context.h"

struct probe_expression {
    Dwarf_Attribute attribute; /* that holds it; all zeroes for one from the CFI */
    Dwarf_Op *operations;
    size_t count;
};

/* Takes the expression that applies at the context's address. Fails as optimised out if none does. */
bool probe_expression_select(const struct probe_context *context, const Dwarf_Attribute *attribute,
                             struct probe_expression *expression, GError **error);

/* Whether the expression is DW_OP_reg* alone, and which. */
bool probe_expression_is_register(const struct probe_expression *expression, uint64_t *number);

/* Gives the top of the stack, or the value of the register that the expression names. */
bool probe_evaluate(const struct probe_context *context, const struct probe_expression *expression,
                    struct probe_term *result, GError **error);

#endif
