/* A sample with the memory that its capture withholds from adapters. */
#ifndef UNWINDIFF_HARNESS_JUDGE_WHOLE_SAMPLE_H
#define UNWINDIFF_HARNESS_JUDGE_WHOLE_SAMPLE_H

#include "harness/maps/sample.h"

/* `whole` borrows from `sample`. It is for the judge, and must never be put to an unwinder. */
static inline void whole_sample_init(struct sample *whole, const struct sample *sample)
{
    struct snapshot *snapshot = &whole->snapshot;

    *whole = *sample;
    for (size_t i = 0; i < snapshot->withheld_count && snapshot->range_count < MAX_MEMORY_RANGES; i++)
        snapshot->ranges[snapshot->range_count++] = snapshot->withheld[i];
}

#endif
