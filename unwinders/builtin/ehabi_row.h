/* Rows from .ARM.exidx and .ARM.extab (Exception Handling ABI for the Arm Architecture, sections 6, 7 and
 * 10). */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_EHABI_ROW_H
#define UNWINDIFF_UNWINDERS_BUILTIN_EHABI_ROW_H

#include "unwinders/builtin/cfi_table.h"
#include "unwinders/builtin/row.h"

/* The row holds only in the function's body. With CFI_DAMAGED, `damage` is the failed cursor. */
enum cfi_search ehabi_find_row(const struct elf_image *image, uint64_t address, struct row *row,
                               struct cursor *damage);

#endif
