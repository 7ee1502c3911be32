/* An ELF file with its debugging information and CFI. Every address here is an ELF virtual address. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_PROBE_PROGRAM_H
#define UNWINDIFF_HARNESS_COMMANDS_PROBE_PROGRAM_H

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <glib.h>

#include "harness/tables/tables.h"

/* How deeply scopes, types and references may nest. It ends the walk of a file that describes a cycle. */
#define PROBE_MAX_NESTING 100

struct probe_program {
    char *path; /* absolute */
    const struct arch *arch;
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf;
    Dwarf *dwarf;  /* from the file itself, or from its separate debug file */
    GArray *units; /* of Dwarf_Die; a split unit stands in for its skeleton */
    struct tables *tables;
};

struct probe_program *probe_program_open(const char *path, GError **error);
void probe_program_close(struct probe_program *program);

typedef struct probe_program probe_program_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(probe_program_t, probe_program_close)

/* False if no executable segment holds the address, as for a function that the linker dropped. */
bool probe_program_code_offset(const struct probe_program *program, uint64_t address, uint64_t *file_offset);
/* Whether `other` is the same build: by build ID, or byte for byte where there is none. */
bool probe_program_is(const struct probe_program *program, Elf *other);

/*
 * Whether the child exists. Made for `for (bool more = probe_first_child(...); more; more =
 * probe_next(...))`.
 */
static inline bool probe_first_child(Dwarf_Die *parent, Dwarf_Die *child)
{
    return dwarf_child(parent, child) == 0;
}

static inline bool probe_next_child(Dwarf_Die *child)
{
    return dwarf_siblingof(child, child) == 0;
}

/* These follow abstract origins and specifications. */
bool probe_die_is_named(Dwarf_Die *die, const char *name);
bool probe_die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
bool probe_die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number);

#endif
