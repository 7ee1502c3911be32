#include "harness/samples/perf/byte_order.h"

#include <stddef.h>

void perf_reorder(void *numbers, size_t size, unsigned width, bool is_big_endian)
{
    for (uint8_t *number = numbers; number < (uint8_t *)numbers + size; number += width)
        store_unsigned(number, width, HOST_IS_BIG_ENDIAN, load_unsigned(number, width, is_big_endian));
}

static uint8_t reversed_bits(uint8_t byte)
{
    uint8_t reversed = 0;

    for (unsigned i = 0; i < 8; i++)
        reversed = reversed << 1 | (byte >> i & 1);
    return reversed;
}

/* Only the members that the reader or the writer uses. */
void perf_reorder_attribute(struct perf_event_attr *attribute, bool is_big_endian)
{
    uint8_t *flags =
        (uint8_t *)attribute + offsetof(struct perf_event_attr, read_format) + sizeof attribute->read_format;

#define REORDER(member) \
    perf_reorder(&attribute->member, sizeof attribute->member, sizeof attribute->member, is_big_endian)
    REORDER(type);
    REORDER(size);
    REORDER(config);
    REORDER(sample_period);
    REORDER(sample_type);
    REORDER(read_format);
    REORDER(branch_sample_type);
    REORDER(sample_regs_user);
    REORDER(sample_stack_user);
#undef REORDER
    /* Bit fields fill the same bytes in either order, but each byte from its other end. */
    for (unsigned i = 0; is_big_endian != HOST_IS_BIG_ENDIAN && i < sizeof(uint64_t); i++)
        flags[i] = reversed_bits(flags[i]);
}
