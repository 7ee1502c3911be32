#include "unwinders/libunwind/search_table.h"

#include <stdlib.h>

/* The LSB's DW_EH_PE_* pointer encodings. */
#define ENCODING_SIZE_BITS 0x07
#define ENCODING_LEB128 0x01
#define ENCODING_SIGNED 0x08
#define ENCODING_BASE_BITS 0x70
#define ENCODING_PC_RELATIVE 0x10
#define ENCODING_ALIGNED 0x50
/* DW_EH_PE_datarel | DW_EH_PE_sdata4, the only kind of search table that every version reads. */
#define SEARCH_TABLE_ENCODING 0x3b

#define LONG_LENGTH 0xffffffff
#define SMALLEST_FDE_SIZE 8

/* Its offsets count from the section's start. */
static struct cursor section_cursor(const struct mapped_module *module, struct section_place place)
{
    for (size_t i = 0; i < module->layout.segment_count; i++) {
        const struct segment *segment = &module->layout.segments[i];
        uint64_t offset = place.address - segment->address;

        if (offset < segment->file_size)
            return cursor_in_order(memory_file_cursor(module, segment->file_offset + offset, place.size),
                                   HOST_IS_BIG_ENDIAN);
    }
    return memory_file_cursor(module, 0, 0);
}

/* Reads the number alone, without what it is relative to. The adapter's word is the module's. */
static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
    static const uint8_t sizes[ENCODING_SIZE_BITS + 1] = {[0] = sizeof(void *), [2] = 2, [3] = 4, [4] = 8};
    unsigned size = sizes[encoding & ENCODING_SIZE_BITS];

    if ((encoding & ENCODING_SIZE_BITS) == ENCODING_LEB128)
        return cursor_leb128(cursor, encoding & ENCODING_SIGNED);
    if (!size)
        return cursor_fail(cursor, "a field is left out, or has an unknown encoding");
    if (encoding == ENCODING_ALIGNED)
        cursor_bytes(cursor, -(uintptr_t)cursor->next % size);
    return encoding & ENCODING_SIGNED ? (uint64_t)cursor_signed(cursor, size) : cursor_unsigned(cursor, size);
}

static struct search_table *allocate_table(size_t entry_count)
{
    struct search_table *table = calloc(1, sizeof *table + entry_count * sizeof(struct search_entry));

    if (!table)
        abort();
    return table;
}

static struct search_table *read_header(const struct mapped_module *module)
{
    struct section_place place = module->layout.eh_frame_hdr;
    struct cursor header = section_cursor(module, place);
    uint8_t version = cursor_u8(&header);
    uint8_t pointer_encoding = cursor_u8(&header);
    uint8_t count_encoding = cursor_u8(&header);
    uint8_t table_encoding = cursor_u8(&header);

    read_encoded(&header, pointer_encoding);

    uint64_t count = read_encoded(&header, count_encoding);

    if (!cursor_ok(&header) || version != 1 || table_encoding != SEARCH_TABLE_ENCODING)
        return NULL;

    struct search_table *table = allocate_table(0);

    table->base = place.address;
    table->address = place.address + cursor_offset(&header);
    table->count = count;
    return table;
}

/* Takes a CIE or an FDE, and reads its ID: 0 in a CIE, and in an FDE the distance back to its CIE. */
static struct cursor take_entry(struct cursor *section, uint64_t *cie_offset)
{
    uint64_t length = cursor_u32(section);
    struct cursor entry = cursor_take(section, length == LONG_LENGTH ? cursor_u64(section) : length);
    uint64_t id_offset = cursor_offset(&entry);
    uint64_t id = cursor_unsigned(&entry, length == LONG_LENGTH ? 8 : 4);

    *cie_offset = id ? id_offset - id : UINT64_MAX;
    return entry;
}

static uint8_t code_encoding_of_cie(struct cursor section, uint64_t offset)
{
    cursor_seek(&section, offset);

    struct cursor cie = take_entry(&section, &offset);
    uint8_t version = cursor_u8(&cie);
    const char *augmentation = cursor_string(&cie);

    if (*augmentation != 'z')
        return 0;
    cursor_bytes(&cie, version >= 4 ? 2 : 0); /* the sizes of an address and of a segment selector */
    cursor_uleb128(&cie);                     /* the alignments of code and data */
    cursor_sleb128(&cie);
    if (version == 1) /* the return address column */
        cursor_u8(&cie);
    else
        cursor_uleb128(&cie);
    cursor_uleb128(&cie); /* the augmentation's length */
    for (; *augmentation; augmentation++) {
        if (*augmentation == 'R')
            return cursor_u8(&cie);
        if (*augmentation == 'L')
            cursor_u8(&cie);
        if (*augmentation == 'P')
            read_encoded(&cie, cursor_u8(&cie));
    }
    return 0;
}

static int compare_entries(const void *left, const void *right)
{
    const struct search_entry *first = left, *second = right;

    return (first->code > second->code) - (first->code < second->code);
}

static struct search_table *make_table(const struct mapped_module *module)
{
    struct section_place place = module->layout.eh_frame;
    const struct cursor section = section_cursor(module, place);
    struct search_table *table = allocate_table(cursor_left(&section) / SMALLEST_FDE_SIZE);

    table->base = place.address;
    table->address = (module->layout.end + 15) & ~UINT64_C(7);
    table->is_made = true;
    for (struct cursor rest = section; cursor_left(&rest);) {
        uint64_t offset = cursor_offset(&rest), cie_offset;
        struct cursor entry = take_entry(&rest, &cie_offset);

        if (cie_offset == UINT64_MAX)
            continue;

        uint8_t encoding = code_encoding_of_cie(section, cie_offset);
        bool is_relative = (encoding & ENCODING_BASE_BITS) == ENCODING_PC_RELATIVE;
        uint64_t origin = is_relative ? cursor_offset(&entry) : module->layout.bias - place.address;
        uint64_t code = origin + read_encoded(&entry, encoding);

        if (read_encoded(&entry, encoding & ENCODING_SIZE_BITS) != 0)
            table->entries[table->count++] = (struct search_entry){.code = code, .fde = offset};
    }
    qsort(table->entries, table->count, sizeof table->entries[0], compare_entries);
    return table;
}

const struct search_table *search_table_of(struct mapped_module *module)
{
    if (!module->attachment)
        module->attachment = read_header(module);
    if (!module->attachment)
        module->attachment = make_table(module);
    return module->attachment;
}
