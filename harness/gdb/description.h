/* The target description that GDB is served: the XML that names a program's registers. */
#ifndef UNWINDIFF_HARNESS_GDB_DESCRIPTION_H
#define UNWINDIFF_HARNESS_GDB_DESCRIPTION_H

#include "harness/gdb/live.h"

#define DESCRIPTION_ROOT "target.xml"

/* One document of the description, as the program's stub has it. The caller frees it. */
GString *description_from_stub(const struct gdb_live_program *program, const char *name, GError **error);

/* The same for GDB: the root gains what GDB needs, and is made up for a program that has no stub. */
GString *description_for_gdb(const struct gdb_live_program *program, const char *name, uint64_t vector_length,
                             GError **error);

#endif
