/*
 * The sorted table of FDEs that libunwind's remote API wants from its caller. It is .eh_frame_hdr's where
 * that is usable. For other files, such as those of `gcc -static`, it is made from .eh_frame.
 */
#ifndef UNWINDIFF_UNWINDERS_LIBUNWIND_SEARCH_TABLE_H
#define UNWINDIFF_UNWINDERS_LIBUNWIND_SEARCH_TABLE_H

#include "unwinders/memory.h"

/* As in .eh_frame_hdr. */
struct search_entry {
    int32_t code, fde;
};

struct search_table {
    uint64_t base;    /* the entries count from here */
    uint64_t address; /* where libunwind is to look for them */
    uint64_t count;
    bool is_made; /* the entries are below, and `address` is only a place outside the module */
    struct search_entry entries[];
};

/* The table belongs to the module. It is empty if there are no FDEs. Aborts without memory. */
const struct search_table *search_table_of(struct mapped_module *module);

#endif
