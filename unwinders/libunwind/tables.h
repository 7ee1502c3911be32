/* What libunwind's remote API leaves to its caller: finding a module's unwind tables and its symbols. */
#ifndef UNWINDIFF_UNWINDERS_LIBUNWIND_TABLES_H
#define UNWINDIFF_UNWINDERS_LIBUNWIND_TABLES_H

#include <libunwind.h>

#include "unwinders/memory.h"

/* As the find_proc_info accessor, for an address in `module`. */
int tables_find_procedure(struct mapped_module *module, unw_addr_space_t space, unw_word_t address,
                          unw_proc_info_t *procedure, int needs_unwind_info, void *argument);
/* The access_mem accessor must try this first. */
bool tables_read_word(unw_word_t address, unw_word_t *value);
/* Whether libunwind was configured with --enable-debug-frame. */
bool tables_have_debug_frame(void);
/*
 * libunwind keeps .debug_frame by address for all address spaces at once, so each change of space needs this.
 */
void tables_forget_debug_frames(void);

struct function_symbol {
    const char *name;
    unw_word_t start, end;
};

bool tables_find_symbol(const struct mapped_module *module, unw_word_t address,
                        struct function_symbol *symbol);

#endif
