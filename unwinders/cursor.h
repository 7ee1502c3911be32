/*
 * The one way to parse untrusted bytes.
 *
 * A read past the end returns zero, marks the cursor as failed and makes every later read fail too,
 * so a parser may read a whole record and then test cursor_ok() once. The first fault is kept, with
 * its place. A cursor borrows its bytes and its names, and never allocates.
 */
#ifndef UNWINDIFF_UNWINDERS_CURSOR_H
#define UNWINDIFF_UNWINDERS_CURSOR_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "arch/byte_order.h"

struct cursor {
    const uint8_t *start; /* offsets count from here */
    const uint8_t *next;
    const uint8_t *end;
    const char *file;
    const char *section;
    const char *fault; /* NULL until something fails */
    size_t fault_offset;
    bool is_big_endian;
};

/* The cursor is little-endian. */
static inline struct cursor cursor_make(const void *bytes, size_t size, const char *file, const char *section)
{
    const uint8_t *start = size ? bytes : (const void *)"";

    return (struct cursor){
        .start = start, .next = start, .end = start + size, .file = file, .section = section};
}

static inline struct cursor cursor_in_order(struct cursor cursor, bool is_big_endian)
{
    cursor.is_big_endian = is_big_endian;
    return cursor;
}

static inline bool cursor_ok(const struct cursor *cursor)
{
    return !cursor->fault;
}

static inline size_t cursor_offset(const struct cursor *cursor)
{
    return cursor->next - cursor->start;
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->end - cursor->next;
}

/* Records a fault at the current offset, and returns false. `fault` must outlive the cursor. */
static inline bool cursor_fail(struct cursor *cursor, const char *fault)
{
    if (!cursor->fault) {
        cursor->fault = fault;
        cursor->fault_offset = cursor_offset(cursor);
    }
    cursor->end = cursor->next;
    return false;
}

/* Writes "libfoo.so: .eh_frame+0x1c4: what went wrong" for a failed cursor, and returns `text`. */
static inline char *cursor_describe(const struct cursor *cursor, char *text, size_t size)
{
    snprintf(text, size, "%s: %s+0x%zx: %s", cursor->file, cursor->section, cursor->fault_offset,
             cursor->fault);
    return text;
}

static inline bool cursor_seek(struct cursor *cursor, uint64_t offset)
{
    if (cursor->fault || offset > (size_t)(cursor->end - cursor->start))
        return cursor_fail(cursor, "an offset points past the end");
    cursor->next = cursor->start + offset;
    return true;
}

/* Returns the next `size` bytes, or NULL if there are not so many. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor->next;

    if (size > cursor_left(cursor)) {
        cursor_fail(cursor, "the data ends too early");
        return NULL;
    }
    cursor->next += size;
    return bytes;
}

/* Consumes `size` bytes and returns a cursor over them alone, whose offsets are still the parent's. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    struct cursor part = *cursor;

    if (!cursor_bytes(cursor, size))
        return *cursor;
    part.end = cursor->next;
    return part;
}

/* `size` is 1 to 8. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, unsigned size)
{
    const uint8_t *bytes = cursor_bytes(cursor, size);

    return bytes ? load_unsigned(bytes, size, cursor->is_big_endian) : 0;
}

static inline int64_t cursor_signed(struct cursor *cursor, unsigned size)
{
    unsigned unused_bits = 64 - 8 * size;

    return (int64_t)(cursor_unsigned(cursor, size) << unused_bits) >> unused_bits;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    const uint8_t *byte = cursor_bytes(cursor, 1);

    return byte ? *byte : 0;
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return cursor_unsigned(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return cursor_unsigned(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_unsigned(cursor, 8);
}

/* DWARF 5, section 7.6. Bits beyond the 64th are dropped, as padded encodings need. */
static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;

    do {
        byte = cursor_u8(cursor);
        if (shift < 64) {
            value |= (uint64_t)(byte & 0x7f) << shift;
            shift += 7;
        }
    } while (byte & 0x80);
    if (is_signed && shift < 64 && (byte & 0x40))
        value |= UINT64_MAX << shift;
    return value;
}

static inline uint64_t cursor_uleb128(struct cursor *cursor)
{
    return cursor_leb128(cursor, false);
}

static inline int64_t cursor_sleb128(struct cursor *cursor)
{
    return (int64_t)cursor_leb128(cursor, true);
}

/* Returns a NUL-terminated string, or "" after a fault. */
static inline const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *terminator = memchr(cursor->next, 0, cursor_left(cursor));

    if (!terminator) {
        cursor_fail(cursor, "a string has no end");
        return "";
    }
    return (const char *)cursor_bytes(cursor, terminator + 1 - cursor->next);
}

#endif
