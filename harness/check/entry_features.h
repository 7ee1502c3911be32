/* The features of an address that no row shows: where its FDE is stored, and how that is spelled. */
#ifndef UNWINDIFF_HARNESS_CHECK_ENTRY_FEATURES_H
#define UNWINDIFF_HARNESS_CHECK_ENTRY_FEATURES_H

#include "harness/samples/maps/module.h"

/* Keeps the FDEs of each file that it was asked about, so it must not outlive the recording. */
struct entry_index;

struct entry_index *entry_index_create(void);
void entry_index_destroy(struct entry_index *index);

/*
 * Adds texts to the list, and returns whether an FDE covers the run-time address. The DWARF row there must
 * have been looked up, since that expands a compressed section.
 */
bool entry_features_add(struct entry_index *index, const struct arch *arch, const struct module *module,
                        uint64_t address, GPtrArray **features);

#endif
