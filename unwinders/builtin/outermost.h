/* Recognises the code that starts a process or a thread, where the CFI does not say so. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_OUTERMOST_H
#define UNWINDIFF_UNWINDERS_BUILTIN_OUTERMOST_H

#include "unwinders/builtin/code_view.h"

/* Whether a process starts at the entry point of a mapping's open ELF file. */
bool entry_starts_process(const struct code_view *code, const struct mapping *mapping);
/* Whether a run-time address lies in the straight run of instructions from such an entry point. */
bool is_in_entry_stub(const struct code_view *code, const struct mapping *mapping, uint64_t address);
/* Whether the code clears the frame pointer just before a return address, and dies just after it. */
bool looks_like_thread_start(const struct code_view *code, uint64_t return_address);
/*
 * Whether a return address is like the one that Go puts under each goroutine: it follows its function's first
 * instruction, and the function is a call between two no-ops.
 */
bool looks_like_goroutine_exit(const struct code_view *code, uint64_t start, uint64_t return_address);

#endif
