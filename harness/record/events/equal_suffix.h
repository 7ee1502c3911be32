/* From one sample to the next, a stack mostly changes only at its lower end. */
#ifndef UNWINDIFF_HARNESS_RECORD_EVENTS_EQUAL_SUFFIX_H
#define UNWINDIFF_HARNESS_RECORD_EVENTS_EQUAL_SUFFIX_H

#include <stdint.h>
#include <string.h>

/* How many of the `size` bytes before these two ends are equal, counted from the ends. It may say fewer. */
static inline size_t equal_suffix(const uint8_t *end, const uint8_t *other_end, size_t size)
{
    size_t equal = 0;

    for (size_t block = 1024; block >= 64; block /= 4)
        while (equal + block <= size && memcmp(end - equal - block, other_end - equal - block, block) == 0)
            equal += block;
    return equal;
}

#endif
