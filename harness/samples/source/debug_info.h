/* The functions and source lines at an address of one file, from its DWARF or its debug file's. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_SOURCE_DEBUG_INFO_H
#define UNWINDIFF_HARNESS_SAMPLES_SOURCE_DEBUG_INFO_H

#include "harness/samples/maps/module.h"

/* The texts live as long as the debug_info, and each is NULL if it is not known. */
struct source_frame {
    const char *function; /* demangled like a symbol */
    const char *file;
    unsigned line; /* in that function; 0 if it is not known */
};

struct debug_info;

/*
 * The module's file must outlive it. Without `with_lines`, no line table is read. The error says why there is
 * none, in a few words.
 */
struct debug_info *debug_info_open(const struct module *module, bool with_lines, GError **error);
void debug_info_close(struct debug_info *info);

/*
 * Appends a struct source_frame for each inlined function at an ELF virtual address, innermost first, and one
 * for the function that they are in. Appends none where no unit covers the address.
 */
void debug_info_at(struct debug_info *info, uint64_t address, GArray *frames);
/* Whether an address was in a split unit whose .dwo file is missing. */
bool debug_info_lacked_a_unit(const struct debug_info *info);

#endif
