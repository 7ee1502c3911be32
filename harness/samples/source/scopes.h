/*
 * The units, functions and inlined calls that hold an address. Each scope lists those inside it when an
 * address first falls in it, so a profile pays only for the code that it has met.
 */
#ifndef UNWINDIFF_HARNESS_SAMPLES_SOURCE_SCOPES_H
#define UNWINDIFF_HARNESS_SAMPLES_SOURCE_SCOPES_H

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

struct scopes;

/* Ranges below `code_start` are of functions that the linker has dropped. */
struct scopes *scopes_create(Dwarf *dwarf, uint64_t code_start);
void scopes_destroy(struct scopes *scopes);

/* Fills an array of Dwarf_Die, outermost first: the unit, the function, and then each inlined call. */
void scopes_at(struct scopes *scopes, uint64_t address, GArray *dies);

#endif
