/* What a register held when a frame's function was entered, from its caller's call site (DWARF 5, 3.4). */
#ifndef UNWINDIFF_HARNESS_COMMANDS_PROBE_ENTRY_VALUE_H
#define UNWINDIFF_HARNESS_COMMANDS_PROBE_ENTRY_VALUE_H

#include "harness/commands/probe/expression.h"

/* Gives an expression to evaluate in the caller's frame. False outside a sample, or where it is in doubt. */
bool probe_entry_value(const struct probe_context *context, uint64_t number, struct probe_context *caller,
                       struct probe_expression *passed);

#endif
