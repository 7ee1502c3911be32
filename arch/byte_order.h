/* Numbers in a program's own byte order. `size` is 1 to 8. */
#ifndef UNWINDIFF_ARCH_BYTE_ORDER_H
#define UNWINDIFF_ARCH_BYTE_ORDER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static inline uint64_t load_unsigned(const void *bytes, unsigned size, bool is_big_endian)
{
    uint64_t value = 0;

    memcpy(&value, bytes, size);
    if (__builtin_expect(!is_big_endian && !HOST_IS_BIG_ENDIAN, 1))
        return value;
    if (is_big_endian != HOST_IS_BIG_ENDIAN)
        value = __builtin_bswap64(value);
    return is_big_endian ? value >> (64 - 8 * size) : value;
}

static inline void store_unsigned(void *bytes, unsigned size, bool is_big_endian, uint64_t value)
{
    if (is_big_endian)
        value <<= 64 - 8 * size;
    if (is_big_endian != HOST_IS_BIG_ENDIAN)
        value = __builtin_bswap64(value);
    memcpy(bytes, &value, size);
}

#endif
