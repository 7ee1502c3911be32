/* Lists the FDEs of a file, for the formats of dwarf.c. These return false if some could not be read. */
#ifndef UNWINDIFF_HARNESS_TABLES_DWARF_ENTRIES_H
#define UNWINDIFF_HARNESS_TABLES_DWARF_ENTRIES_H

#include <libelf.h>

#include "harness/tables/entry.h"

bool list_eh_frame_entries(void *table, Elf *file, const struct arch *arch, GArray *entries);
/* libdw must have opened the file, which expands a compressed section. */
bool list_debug_frame_entries(void *table, Elf *file, const struct arch *arch, GArray *entries);
/* NULL if the file has none. */
Elf_Scn *find_debug_frame(Elf *file);

#endif
