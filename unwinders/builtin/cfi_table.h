/* Finds the FDE for an address in one section of CFI. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_CFI_TABLE_H
#define UNWINDIFF_UNWINDERS_BUILTIN_CFI_TABLE_H

#include "unwinders/builtin/cfi_entry.h"

struct indexed_fde {
    uint64_t start;
    uint64_t offset;
};

/* Zero it and fill in `section`. It must not move once it is in use, because FDEs point into it. */
struct cfi_table {
    struct cfi_section section;

    /* The linker's search table, for as long as it agrees with the entries. */
    const uint8_t *search_entries;
    size_t search_count;
    uint64_t search_base;
    bool is_audited;

    /* Our own, made from the entries when there is no other. */
    bool is_indexed;
    struct indexed_fde *index;
    size_t index_count;

    struct cursor damage; /* the first fault that kept an entry from being read, if it has failed */
};

enum cfi_search {
    CFI_FOUND,
    CFI_ABSENT,
    CFI_DAMAGED, /* not found, but not every entry could be read: see `damage` */
};

/*
 * Reads .eh_frame_hdr, and takes its search table if that is usable. Returns false if the header does not
 * even give the address of .eh_frame.
 */
bool cfi_table_read_header(struct cfi_table *table, const struct cfi_section *header, uint64_t *eh_frame);
enum cfi_search cfi_table_find(struct cfi_table *table, uint64_t address, struct fde *fde);
void cfi_table_deinit(struct cfi_table *table);

#endif
