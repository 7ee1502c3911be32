/* What a process has mapped, as far as perf says: it records each new mapping, but never an unmapping. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_MAPPINGS_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_MAPPINGS_H

#include "harness/samples/maps/module_file.h"

struct mapping {
    uint64_t start, end; /* what is left of it */
    /* As it was made, before anything was mapped over it. */
    uint64_t first_start, first_size, first_file_offset;
    uint64_t birth; /* later mappings have greater ones */
    bool is_executable;
    struct module_file *file; /* NULL for anonymous data, which is not kept */
};

/* An array of struct mapping that is sorted by address, and in which none overlap. */
GArray *mappings_create(void);
/* Maps over whatever was there. Returns whether the modules may have changed. */
bool mappings_add(GArray *mappings, const struct mapping *mapping);

static inline struct mapping *mapping_at(const GArray *mappings, size_t index)
{
    return &g_array_index(mappings, struct mapping, index);
}

/* The bias of the ELF file that an executable mapping shows. False if it shows no segment of the file. */
bool mappings_find_bias(const GArray *mappings, size_t index, uint64_t *bias, bool *shows_segment_start);

#endif
