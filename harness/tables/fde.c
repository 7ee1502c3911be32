#include "harness/tables/fde.h"

#include <dwarf.h>

#include "harness/tables/entry.h"

#define MAX_INSTRUCTION_BYTES (1 << 20)

/* The one form of .eh_frame_hdr that linkers write (LSB 5.0, section 10.6.2). */
struct search_header {
    uint8_t version, pointer_encoding, count_encoding, table_encoding;
    int32_t eh_frame;
    uint32_t count;
};

struct search_entry {
    int32_t start, fde;
};

/* The start of an FDE as compilers write it. The augmentation data and the instructions follow. */
struct fde_header {
    uint32_t length, cie, start, size;
};

/* For a struct that holds only 32-bit numbers, from `first` bytes on. */
static bool read_numbers(const struct module *module, uint64_t address, void *into, size_t size, size_t first)
{
    bool is_big_endian = elf_getident(module_elf(module), NULL)[EI_DATA] == ELFDATA2MSB;

    if (!module_read(module, address, into, size))
        return false;
    for (uint8_t *number = (uint8_t *)into + first; number < (uint8_t *)into + size; number += 4)
        store_unsigned(number, 4, HOST_IS_BIG_ENDIAN, load_unsigned(number, 4, is_big_endian));
    return true;
}

bool fde_find(const struct module *module, uint64_t address, struct fde *fde)
{
    uint64_t base = module->layout.eh_frame_hdr.address;
    struct search_header header;
    struct search_entry entry, found = {0};
    struct fde_header fields;

    if (!module->layout.eh_frame_hdr.size ||
        !read_numbers(module, base, &header, sizeof header, offsetof(struct search_header, eh_frame)) ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    for (uint64_t low = 0, high = header.count; low < high;) {
        uint64_t middle = (low + high) / 2;

        if (!read_numbers(module, base + sizeof header + middle * sizeof entry, &entry, sizeof entry, 0))
            return false;
        if (base + entry.start <= address) {
            found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (!found.fde || !read_numbers(module, base + found.fde, &fields, sizeof fields, 0))
        return false;
    fde->address = base + found.fde;
    fde->start = base + found.start;
    fde->size = MAX(fields.size, address - fde->start + 1);
    return true;
}

bool fde_signs_return_address(const struct module *module, const struct fde *fde)
{
    struct fde_header header;

    if (!module_read(module, fde->address, &header, sizeof header))
        return false;

    size_t size = sizeof header.length + MIN(header.length, MAX_INSTRUCTION_BYTES);
    g_autofree uint8_t *bytes = g_malloc(size);

    if (!module_read(module, fde->address, bytes, size))
        return false;

    struct cursor cursor = cursor_make(bytes, size, module->layout.name, ".eh_frame");

    cursor_seek(&cursor, sizeof header);
    cursor_bytes(&cursor, cursor_uleb128(&cursor));
    while (cursor_left(&cursor)) {
        uint8_t opcode = cursor_u8(&cursor);

        if (opcode == DW_CFA_AARCH64_negate_ra_state)
            return true;
        skip_cfa_operands(&cursor, opcode);
    }
    return false;
}
