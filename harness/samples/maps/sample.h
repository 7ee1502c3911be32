/* A sample that has user registers, with the address space that it was taken in. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_SAMPLE_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_SAMPLE_H

#include "harness/samples/maps/address_space.h"

/* All that it points to is valid until the next sample is read. */
struct sample {
    uint64_t index; /* counts the samples that have user registers, from 0, in time order */
    uint32_t pid, tid;
    uint64_t time;
    uint64_t period; /* its weight; 1 where the recording has none */
    const char *command;
    const char *event;
    const struct arch *arch; /* NULL for an architecture that we lack; the snapshot is then empty */
    const struct address_space *space;
    struct snapshot snapshot;      /* has the pc and the sp at least */
    uint64_t requested_stack_size; /* the most that the recording asked to copy */
    size_t kernel_frame_count;
    const uint64_t *kernel_frames; /* as the kernel recorded them, innermost first */
    size_t recorded_frame_count;
    const uint64_t *recorded_frames; /* the user's, if the kernel followed frame pointers; innermost first */
};

/* The copy has its own snapshot and recorded frames, and borrows the rest. g_free() frees it. */
struct sample *sample_copy(const struct sample *sample);

#endif
