/* What must be known of a module's files before GDB is asked to load them. */
#ifndef UNWINDIFF_HARNESS_GDB_FILE_H
#define UNWINDIFF_HARNESS_GDB_FILE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct gdb_file {
    uint64_t size;
    bool has_code_section; /* false without section headers: GDB then makes nothing of the file */
    uint64_t code_address; /* the ELF virtual address of one section of code */
    bool has_debug_frame;
};

bool gdb_file_inspect(const char *path, struct gdb_file *file, GError **error);

#endif
