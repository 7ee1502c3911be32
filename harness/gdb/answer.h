/* The reply of gdb_backtrace.py to "backtrace", and the registers that it is asked to report. */
#ifndef UNWINDIFF_HARNESS_GDB_ANSWER_H
#define UNWINDIFF_HARNESS_GDB_ANSWER_H

#include <glib.h>

#include "arch/arch.h"
#include "unwinders/stack.h"

/* GDB could not read memory that it needed. */
#define STOP_MEMORY_ERROR "memory-error"

/* Appends the names of the stack pointer and of the callee-saved registers, each after a space. */
void answer_list_registers(const struct arch *arch, GString *request);
bool answer_parse(const struct arch *arch, const char *reply, struct stack *stack, GError **error);

#endif
