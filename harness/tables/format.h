/* What the reader of a table format gives to tables.c, which lists the readers. */
#ifndef UNWINDIFF_HARNESS_TABLES_FORMAT_H
#define UNWINDIFF_HARNESS_TABLES_FORMAT_H

#include <libelf.h>

#include "harness/tables/entry.h"
#include "harness/tables/row.h"

struct table_format {
    /* NULL if the file has no such table. */
    void *(*open)(Elf *file, const struct arch *arch);
    /* A new row, with the architecture's defaults filled in; NULL if the table does not cover the address. */
    struct row *(*row_at)(void *table, const struct arch *arch, uint64_t address);
    void (*close)(void *table);
    /* Optional. Adds a struct table_entry for each function. Returns false if some could not be read. */
    bool (*list_entries)(void *table, Elf *file, const struct arch *arch, GArray *entries);
};

extern const struct table_format eh_frame_format, debug_frame_format, ehabi_format, sframe_format;

/* The bytes from an ELF virtual address to the end of its segment. There are none if no segment holds it. */
struct cursor table_bytes_at(Elf *file, const struct arch *arch, uint64_t address);
/* A loaded section, by its header or else by the type of its segment. Offsets count from its start. */
bool table_find_section(Elf *file, const struct arch *arch, const char *name, uint32_t segment_type,
                        uint64_t *address, struct cursor *bytes);

#endif
