/* From a process's mappings to its modules. For this folder alone. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_PLACEMENT_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_PLACEMENT_H

#include "harness/samples/maps/address_space.h"
#include "harness/samples/maps/mappings.h"

/*
 * The modules of the mappings whose birth is `since` or later, sorted by address, for the caller to g_free().
 * The files of all executable mappings must have been looked for. `program` may be NULL.
 */
GPtrArray *place_modules(const GArray *mappings, const struct elf_file *program, uint64_t since);

/* In modules that are sorted by address, the index of the first that ends after an address. */
size_t address_space_rank(const GPtrArray *modules, uint64_t address);

void address_space_init(struct address_space *space, uint64_t id);
void address_space_deinit(struct address_space *space);
bool address_space_is_vacant(const struct address_space *space, uint64_t start, uint64_t end);
/* Adds what place_modules() returned, if all of it has room, and otherwise frees it. */
bool address_space_extend(struct address_space *space, GPtrArray *placed);
/*
 * Replaces the modules with what place_modules() returned. Modules that are the same as before keep their
 * place.
 */
void address_space_update(struct address_space *space, GPtrArray *placed);

#endif
