/* Runs call frame instructions (DWARF 5, section 6.4.2) to get the row of rules for one address. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_CFI_ROW_H
#define UNWINDIFF_UNWINDERS_BUILTIN_CFI_ROW_H

#include "unwinders/builtin/cfi_entry.h"
#include "unwinders/builtin/row.h"

#define MAX_REMEMBERED_STATES 64

/* `fde` must cover the address. Returns false, with the failed cursor in `fault`, for malformed CFI. */
bool cfi_find_row(const struct arch *arch, const struct fde *fde, uint64_t address, struct row *row,
                  struct cursor *fault);

#endif
