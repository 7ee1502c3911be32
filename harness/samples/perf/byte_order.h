/*
 * perf.data is in the byte order of the machine that recorded it. Each function here turns a struct from the
 * host's order to the file's, or back.
 */
#ifndef UNWINDIFF_HARNESS_SAMPLES_PERF_BYTE_ORDER_H
#define UNWINDIFF_HARNESS_SAMPLES_PERF_BYTE_ORDER_H

#include "arch/byte_order.h"
#include "harness/samples/perf/format.h"

/* For a struct or an array whose members all have `width` bytes. */
void perf_reorder(void *numbers, size_t size, unsigned width, bool is_big_endian);
void perf_reorder_attribute(struct perf_event_attr *attribute, bool is_big_endian);

static inline struct perf_event_header perf_reordered_header(struct perf_event_header header,
                                                             bool is_big_endian)
{
    if (is_big_endian == HOST_IS_BIG_ENDIAN)
        return header;
    return (struct perf_event_header){__builtin_bswap32(header.type), __builtin_bswap16(header.misc),
                                      __builtin_bswap16(header.size)};
}

static inline struct perf_event_header perf_load_header(const void *bytes, bool is_big_endian)
{
    struct perf_event_header header;

    memcpy(&header, bytes, sizeof header);
    return perf_reordered_header(header, is_big_endian);
}

#endif
