/* Fields of an instruction word. */
#ifndef UNWINDIFF_ARCH_BITS_H
#define UNWINDIFF_ARCH_BITS_H

#include <stdbool.h>
#include <stdint.h>

/* Only signed_field() takes a width of 32. */
static inline unsigned field(uint32_t word, unsigned low, unsigned width)
{
    return word >> low & ((1u << width) - 1);
}

static inline int64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
    return (int32_t)(word << (32 - low - width)) >> (32 - width);
}

static inline bool is_among(unsigned value, const uint16_t *values, unsigned count)
{
    while (count > 0 && values[count - 1] != value)
        count--;
    return count > 0;
}

/* Whether a value is one of these constants. */
#define IS_ONE_OF(value, ...) \
    is_among(value, (const uint16_t[]){__VA_ARGS__}, sizeof(const uint16_t[]){__VA_ARGS__} / sizeof(uint16_t))

#endif
