#include "unwinders/builtin/compression.h"

#include <elf.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

static uint8_t *refuse(struct cursor *section, uint8_t *buffer, const char *fault)
{
    free(buffer);
    cursor_fail(section, fault);
    return NULL;
}

static uint8_t *expand(struct cursor *section, uint32_t type, uint64_t expected_size, size_t *size)
{
    if (!cursor_ok(section))
        return NULL;
    if (type != ELFCOMPRESS_ZLIB && type != ELFCOMPRESS_ZSTD)
        return refuse(section, NULL, "the compression type is unknown");
    if (expected_size > MAX_EXPANDED_SIZE)
        return refuse(section, NULL, "the section expands to more than 256 MiB");

    uint8_t *buffer = malloc(expected_size + 1);
    uLongf zlib_size = expected_size;

    if (!buffer)
        return refuse(section, NULL, "there is no memory to expand the section");
    if (type == ELFCOMPRESS_ZSTD)
        *size = ZSTD_decompress(buffer, expected_size, section->next, cursor_left(section));
    else
        *size = uncompress(buffer, &zlib_size, section->next, cursor_left(section)) == Z_OK ? zlib_size
                                                                                            : SIZE_MAX;
    return *size == expected_size ? buffer : refuse(section, buffer, "the compressed data is damaged");
}

uint8_t *expand_elf_section(struct cursor *section, unsigned word_size, size_t *size)
{
    uint32_t type = cursor_u32(section);

    cursor_bytes(section, word_size - 4); /* ch_reserved */

    uint64_t expected_size = cursor_unsigned(section, word_size);

    cursor_bytes(section, word_size); /* ch_addralign */
    return expand(section, type, expected_size, size);
}

uint8_t *expand_zdebug_section(struct cursor *section, size_t *size)
{
    const uint8_t *magic = cursor_bytes(section, 4);

    if (!magic || memcmp(magic, "ZLIB", 4) != 0)
        return refuse(section, NULL, "the section does not start with ZLIB");

    const uint8_t *stated = cursor_bytes(section, 8);

    return expand(section, ELFCOMPRESS_ZLIB, stated ? load_unsigned(stated, 8, true) : 0, size);
}

uint8_t *expand_xz_section(struct cursor *section, size_t *size)
{
    /* The size is not stated up front, so try ever larger buffers. */
    for (size_t capacity = 1 << 20; capacity <= MAX_EXPANDED_SIZE; capacity *= 4) {
        uint8_t *buffer = malloc(capacity);
        uint64_t memory_limit = MAX_EXPANDED_SIZE;
        size_t consumed = 0;

        if (!buffer)
            return refuse(section, NULL, "there is no memory to expand the section");
        *size = 0;

        lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, section->next, &consumed,
                                                    cursor_left(section), buffer, size, capacity);

        if (result == LZMA_OK)
            return buffer;
        if (result != LZMA_BUF_ERROR)
            return refuse(section, buffer, "the compressed data is damaged");
        free(buffer);
    }
    return refuse(section, NULL, "the section expands to more than 256 MiB");
}
