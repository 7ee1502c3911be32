/* What the reader of a table format gives to tables.c, which lists the readers. */
#ifndef UNWINDIFF_HARNESS_TABLES_FORMAT_H
#define UNWINDIFF_HARNESS_TABLES_FORMAT_H

#include <libelf.h>

#include "harness/tables/row.h"

struct table_format {
    /* NULL if the file has no such table. */
    void *(*open)(Elf *file);
    /* A new row, with the architecture's defaults filled in; NULL if the table does not cover the address. */
    struct row *(*row_at)(void *table, const struct arch *arch, uint64_t address);
    void (*close)(void *table);
};

extern const struct table_format eh_frame_format, debug_frame_format;

#endif
