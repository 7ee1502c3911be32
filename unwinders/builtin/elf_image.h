/* An untrusted ELF file in memory. An image borrows its bytes and its name. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_ELF_IMAGE_H
#define UNWINDIFF_UNWINDERS_BUILTIN_ELF_IMAGE_H

#include "unwinders/cursor.h"

struct elf_table {
    uint64_t offset;
    uint64_t entry_size;
    uint64_t count; /* all of them lie inside the file */
};

struct elf_image {
    const char *name;
    const uint8_t *bytes;
    size_t size;
    unsigned word_size, type, machine;
    bool is_big_endian;
    uint64_t entry;
    struct elf_table segments, sections;
    uint64_t names_section;
};

struct elf_segment {
    uint32_t type, flags;
    uint64_t offset, address;
    uint64_t size; /* of the part that the file really holds */
};

struct elf_section {
    const char *name;
    uint64_t flags, address;
    const uint8_t *bytes;
    size_t size;
};

/*
 * Reads the ELF header from `file`, a cursor over the whole file, and fails it if that cannot be done.
 * Section headers that lie outside the file count as absent, because a program runs without them.
 */
bool elf_image_init(struct elf_image *image, struct cursor *file);

/* A cursor over bytes that are in the image's byte order. */
static inline struct cursor elf_cursor(const struct elf_image *image, const void *bytes, size_t size,
                                       const char *section)
{
    return cursor_in_order(cursor_make(bytes, size, image->name, section), image->is_big_endian);
}

struct elf_segment elf_segment_at(const struct elf_image *image, uint64_t index);
bool elf_find_segment(const struct elf_image *image, uint32_t type, struct elf_segment *segment);
/* The loaded segment whose bytes in the file hold a virtual address. */
bool elf_segment_holding(const struct elf_image *image, uint64_t address, struct elf_segment *segment);
/* A cursor from a virtual address to the end of its segment. It is empty if no segment holds the address. */
struct cursor elf_cursor_at(const struct elf_image *image, uint64_t address, const char *section);

/* Finds only a section that has its bytes in the file. `name` must outlive `section`. */
bool elf_find_section(const struct elf_image *image, const char *name, struct elf_section *section);
/* Whether the symbols say that a function starts at a virtual address, or ends just before it. */
bool elf_has_function_boundary(const struct elf_image *image, uint64_t mode_bits, uint64_t address);
/* The value, with its mode, of a function's symbol that covers a virtual address. */
bool elf_find_function(const struct elf_image *image, uint64_t mode_bits, uint64_t address, uint64_t *value);
bool elf_find_dynamic(const struct elf_image *image, uint64_t tag, uint64_t *value);

#endif
