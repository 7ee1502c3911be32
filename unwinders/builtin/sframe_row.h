/* Rows from .sframe, in versions 1 to 3 of binutils' SFrame specification. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_SFRAME_ROW_H
#define UNWINDIFF_UNWINDERS_BUILTIN_SFRAME_ROW_H

#include "unwinders/builtin/cfi_table.h"
#include "unwinders/builtin/row.h"

struct sframe_table {
    bool was_opened;
    uint8_t version, flags;
    int8_t fixed_return_offset;
    uint32_t function_count; /* 0 without a table */
    uint64_t address, index_offset, entries_offset;
    struct cursor section; /* has failed if the header is damaged */
};

/*
 * `table` starts zeroed, and belongs to the image. The row gives every callee-saved register but the frame
 * pointer as undefined. With CFI_DAMAGED, `damage` is the failed cursor.
 */
enum cfi_search sframe_find_row(struct sframe_table *table, const struct arch *arch,
                                const struct elf_image *image, uint64_t address, struct row *row,
                                struct cursor *damage);

#endif
