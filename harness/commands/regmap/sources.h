/* Each of these adds one or two sources to the evidence. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REGMAP_SOURCES_H
#define UNWINDIFF_HARNESS_COMMANDS_REGMAP_SOURCES_H

#include "harness/commands/regmap/evidence.h"

/* Roles, by what the compiler saves for a function that changes each register. */
bool ask_compiler(struct evidence *evidence, GError **error);
bool ask_perf_header(struct evidence *evidence, GError **error);
/* Adds nothing for an architecture that has no libunwind adapter. */
bool ask_libunwind_header(struct evidence *evidence, GError **error);

/* These need the program. DWARF numbers, by its CFI and by libdw's names; fills in the labels too. */
bool ask_assembler_and_libdw(struct evidence *evidence, GError **error);
/* Stub numbers, by QEMU's target description and by where the running program's values are. */
bool ask_qemu_and_gdb(struct evidence *evidence, GError **error);

#endif
