/* Visits every row of every FDE in a section, through the built-in unwinder's own parser. */
#ifndef UNWINDIFF_PYTEST_BUILTIN_EVERY_ROW_H
#define UNWINDIFF_PYTEST_BUILTIN_EVERY_ROW_H

#include "unwinders/builtin/cfi_row.h"
#include "unwinders/builtin/object_file.h"

typedef void row_visitor(const struct fde *fde, const struct row *row, void *context);

/* Returns the number of FDEs that were malformed. */
size_t visit_every_row(const struct arch *arch, const struct cfi_section *section, size_t most_rows,
                       row_visitor *visit, void *context);

/* Opens a file and all of its sources of CFI, without a search for its debug file. NULL if it is no ELF file.
 */
struct object_file *open_all_sources(const char *path, const struct arch **arch);

#endif
