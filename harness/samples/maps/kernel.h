/* Names for the kernel's frames. For this folder alone. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_KERNEL_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_KERNEL_H

#include "harness/samples/maps/kallsyms.h"
#include "harness/samples/maps/search.h"
#include "harness/samples/perf/record.h"

/* All zeroes is a kernel of which nothing is known. */
struct kernel {
    char *anchor; /* a symbol, and where it was: each boot moves the kernel */
    uint64_t anchor_address;
    char build_id[PERF_BUILD_ID_TEXT_SIZE];
    struct kallsyms *symbols;
    uint64_t shift; /* the recorded address minus the listed one */
};

void kernel_deinit(struct kernel *kernel);
void kernel_note_mapping(struct kernel *kernel, const struct perf_header *header,
                         const struct perf_mapped *mapping);
bool kernel_symbol_at(struct kernel *kernel, const struct perf_header *header, const struct search *search,
                      uint64_t address, struct symbol *symbol);

#endif
