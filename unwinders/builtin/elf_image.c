#include "unwinders/builtin/elf_image.h"

#include <elf.h>
#include <stddef.h>

struct section_header {
    uint32_t name, type, link;
    uint64_t flags, address, offset, size;
};

static bool table_fits(const struct elf_image *image, const struct elf_table *table, size_t least_entry_size)
{
    return table->entry_size >= least_entry_size && table->offset <= image->size &&
           table->count <= (image->size - table->offset) / table->entry_size;
}

static struct cursor table_entry(const struct elf_image *image, const struct elf_table *table, uint64_t index)
{
    struct cursor cursor = elf_cursor(image, image->bytes, image->size, "headers");

    cursor_seek(&cursor, table->offset + index * table->entry_size);
    return cursor;
}

static struct section_header section_header_at(const struct elf_image *image, uint64_t index)
{
    struct cursor cursor = table_entry(image, &image->sections, index);
    struct section_header header;

    header.name = cursor_u32(&cursor);
    header.type = cursor_u32(&cursor);
    header.flags = cursor_unsigned(&cursor, image->word_size);
    header.address = cursor_unsigned(&cursor, image->word_size);
    header.offset = cursor_unsigned(&cursor, image->word_size);
    header.size = cursor_unsigned(&cursor, image->word_size);
    header.link = cursor_u32(&cursor);
    return header;
}

static void settle_section_table(struct elf_image *image)
{
    size_t header_size = image->word_size == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);

    /* Numbers that do not fit the ELF header are kept in the first section header. */
    if (image->sections.offset && image->sections.count == 0)
        image->sections.count = section_header_at(image, 0).size;
    if (image->names_section == SHN_XINDEX)
        image->names_section = section_header_at(image, 0).link;
    if (!table_fits(image, &image->sections, header_size) || image->names_section >= image->sections.count)
        image->sections.count = 0;
}

bool elf_image_init(struct elf_image *image, struct cursor *file)
{
    *image = (struct elf_image){.name = file->file, .bytes = file->next, .size = cursor_left(file)};

    const uint8_t *identity = cursor_bytes(file, EI_NIDENT);

    if (!identity || memcmp(identity, ELFMAG, SELFMAG) != 0)
        return cursor_fail(file, "this is not an ELF file");
    if ((identity[EI_DATA] != ELFDATA2LSB && identity[EI_DATA] != ELFDATA2MSB) ||
        (identity[EI_CLASS] != ELFCLASS32 && identity[EI_CLASS] != ELFCLASS64))
        return cursor_fail(file, "the file is not ELF32 or ELF64");
    image->is_big_endian = file->is_big_endian = identity[EI_DATA] == ELFDATA2MSB;
    image->word_size = identity[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    image->type = cursor_u16(file);
    image->machine = cursor_u16(file);
    cursor_u32(file); /* e_version */
    image->entry = cursor_unsigned(file, image->word_size);
    image->segments.offset = cursor_unsigned(file, image->word_size);
    image->sections.offset = cursor_unsigned(file, image->word_size);
    cursor_bytes(file, 6); /* e_flags, e_ehsize */
    image->segments.entry_size = cursor_u16(file);
    image->segments.count = cursor_u16(file);
    image->sections.entry_size = cursor_u16(file);
    image->sections.count = cursor_u16(file);
    image->names_section = cursor_u16(file);

    size_t header_size = image->word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);

    if (image->segments.count && !table_fits(image, &image->segments, header_size))
        return cursor_fail(file, "the program headers lie outside the file");
    /* Linux loads no file whose program headers take more than this. */
    if (image->segments.count * header_size > 65536)
        return cursor_fail(file, "the program headers take more than 64 KiB");
    settle_section_table(image);
    return cursor_ok(file);
}

struct elf_segment elf_segment_at(const struct elf_image *image, uint64_t index)
{
    struct cursor cursor = table_entry(image, &image->segments, index);
    struct elf_segment segment = {.type = cursor_u32(&cursor)};

    if (image->word_size == 8)
        segment.flags = cursor_u32(&cursor);
    segment.offset = cursor_unsigned(&cursor, image->word_size);
    segment.address = cursor_unsigned(&cursor, image->word_size);
    cursor_bytes(&cursor, image->word_size); /* p_paddr */
    segment.size = cursor_unsigned(&cursor, image->word_size);
    cursor_bytes(&cursor, image->word_size); /* p_memsz */
    if (image->word_size == 4)
        segment.flags = cursor_u32(&cursor);

    if (segment.offset > image->size)
        segment.offset = image->size;
    if (segment.size > image->size - segment.offset)
        segment.size = image->size - segment.offset;
    return segment;
}

bool elf_find_segment(const struct elf_image *image, uint32_t type, struct elf_segment *segment)
{
    for (uint64_t i = 0; i < image->segments.count; i++) {
        *segment = elf_segment_at(image, i);
        if (segment->type == type)
            return true;
    }
    return false;
}

bool elf_segment_holding(const struct elf_image *image, uint64_t address, struct elf_segment *segment)
{
    for (uint64_t i = 0; i < image->segments.count; i++) {
        *segment = elf_segment_at(image, i);
        if (segment->type == PT_LOAD && address - segment->address < segment->size)
            return true;
    }
    return false;
}

struct cursor elf_cursor_at(const struct elf_image *image, uint64_t address, const char *section)
{
    struct elf_segment segment;

    if (!elf_segment_holding(image, address, &segment))
        return elf_cursor(image, NULL, 0, section);

    uint64_t skipped = address - segment.address;

    return elf_cursor(image, image->bytes + segment.offset + skipped, segment.size - skipped, section);
}

static const uint8_t *section_bytes(const struct elf_image *image, const struct section_header *header)
{
    if (header->type == SHT_NOBITS || header->offset > image->size ||
        header->size > image->size - header->offset)
        return NULL;
    return image->bytes + header->offset;
}

bool elf_find_section(const struct elf_image *image, const char *name, struct elf_section *section)
{
    if (image->sections.count == 0)
        return false;

    struct section_header names_header = section_header_at(image, image->names_section);
    const uint8_t *names = section_bytes(image, &names_header);
    size_t name_size = strlen(name) + 1;

    if (!names || names_header.size < name_size)
        return false;
    for (uint64_t i = 1; i < image->sections.count; i++) {
        struct section_header header = section_header_at(image, i);
        const uint8_t *bytes = section_bytes(image, &header);

        if (bytes && header.size && header.name <= names_header.size - name_size &&
            memcmp(names + header.name, name, name_size) == 0) {
            *section = (struct elf_section){name, header.flags, header.address, bytes, header.size};
            return true;
        }
    }
    return false;
}

static uint64_t elf_load_word(const struct elf_image *image, const uint8_t *bytes)
{
    return image->word_size == 8 ? load_unsigned(bytes, 8, image->is_big_endian)
                                 : load_unsigned(bytes, 4, image->is_big_endian);
}

static inline bool find_symbol(const struct elf_image *image, uint64_t mode_bits, uint64_t address,
                               bool at_boundary, uint64_t *value)
{
    struct elf_section table;

    if (!elf_find_section(image, ".symtab", &table) && !elf_find_section(image, ".dynsym", &table))
        return false;

    bool is_wide = image->word_size == 8;
    size_t entry_size = is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    size_t info_offset = is_wide ? offsetof(Elf64_Sym, st_info) : offsetof(Elf32_Sym, st_info);
    size_t value_offset = is_wide ? offsetof(Elf64_Sym, st_value) : offsetof(Elf32_Sym, st_value);

    for (size_t offset = 0; offset + entry_size <= table.size; offset += entry_size) {
        if (ELF64_ST_TYPE(table.bytes[offset + info_offset]) != STT_FUNC)
            continue;

        /* The size follows the value in both classes. */
        const uint8_t *fields = table.bytes + offset + value_offset;
        uint64_t size = elf_load_word(image, fields + image->word_size);

        *value = elf_load_word(image, fields);

        uint64_t inside = address - (*value & ~mode_bits);

        if (at_boundary ? inside == 0 || inside == size : inside < size)
            return true;
    }
    return false;
}

bool elf_has_function_boundary(const struct elf_image *image, uint64_t mode_bits, uint64_t address)
{
    uint64_t value;

    return find_symbol(image, mode_bits, address, true, &value);
}

bool elf_find_function(const struct elf_image *image, uint64_t mode_bits, uint64_t address, uint64_t *value)
{
    return find_symbol(image, mode_bits, address, false, value);
}

bool elf_find_dynamic(const struct elf_image *image, uint64_t tag, uint64_t *value)
{
    struct elf_segment dynamic;

    if (!elf_find_segment(image, PT_DYNAMIC, &dynamic))
        return false;

    struct cursor cursor = elf_cursor(image, image->bytes + dynamic.offset, dynamic.size, ".dynamic");

    for (uint64_t found; (found = cursor_unsigned(&cursor, image->word_size)) != DT_NULL;) {
        uint64_t found_value = cursor_unsigned(&cursor, image->word_size);

        if (found == tag && cursor_ok(&cursor)) {
            *value = found_value;
            return true;
        }
    }
    return false;
}
