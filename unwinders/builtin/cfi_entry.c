#include "unwinders/builtin/cfi_entry.h"

#include <elf.h>

#include "unwinders/builtin/dwarf_constants.h"

#define FORMAT_MASK 0x0f
#define BASE_MASK 0x70

static uint64_t read_number(struct cursor *cursor, uint8_t encoding, unsigned address_size)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return cursor_unsigned(cursor, address_size);
    case DW_EH_PE_signed:
        return address_size == 4 ? (uint64_t)cursor_signed(cursor, 4) : cursor_u64(cursor);
    case DW_EH_PE_uleb128:
        return cursor_uleb128(cursor);
    case DW_EH_PE_udata2:
        return cursor_u16(cursor);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sleb128:
        return cursor_sleb128(cursor);
    case DW_EH_PE_sdata2:
        return cursor_signed(cursor, 2);
    case DW_EH_PE_sdata4:
        return cursor_signed(cursor, 4);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    default:
        return cursor_fail(cursor, "a pointer has an unknown format");
    }
}

static uint64_t section_address(const struct cfi_section *section, struct cursor *cursor, const char *name)
{
    struct elf_section found;

    if (!section->image || !elf_find_section(section->image, name, &found))
        return cursor_fail(cursor, "a pointer is relative to a section that the file lacks");
    return found.address;
}

static uint64_t pointer_base(const struct cfi_section *section, struct cursor *cursor, uint8_t encoding,
                             unsigned address_size, uint64_t function)
{
    uint64_t here = section->address + cursor_offset(cursor);
    uint64_t table;

    switch (encoding & BASE_MASK) {
    case DW_EH_PE_absptr:
        return 0;
    case DW_EH_PE_pcrel:
        return here;
    case DW_EH_PE_textrel:
        return section_address(section, cursor, ".text");
    case DW_EH_PE_datarel:
        if (section->is_search_table)
            return section->address;
        if (section->image && elf_find_dynamic(section->image, DT_PLTGOT, &table))
            return table;
        return section_address(section, cursor, ".got");
    case DW_EH_PE_funcrel:
        return function;
    case DW_EH_PE_aligned:
        cursor_bytes(cursor, -here % address_size);
        return 0;
    default:
        return cursor_fail(cursor, "a pointer has an unknown base");
    }
}

uint64_t cfi_read_pointer(const struct cfi_section *section, struct cursor *cursor, uint8_t encoding,
                          unsigned address_size, uint64_t function)
{
    uint64_t pointer = pointer_base(section, cursor, encoding, address_size, function);

    pointer += read_number(cursor, encoding, address_size);
    if (section->word_size == 4)
        pointer = (uint32_t)pointer;
    if (!(encoding & DW_EH_PE_indirect))
        return pointer;
    if (!section->image)
        return cursor_fail(cursor, "an indirect pointer leads outside the file");

    struct cursor target = elf_cursor_at(section->image, pointer, "");

    pointer = cursor_unsigned(&target, address_size);
    if (!cursor_ok(&target))
        cursor_fail(cursor, "an indirect pointer leads outside the file");
    return pointer;
}

/* Steps over an entry. `body` is the part after its CIE ID or CIE pointer. */
static inline enum cfi_entry_kind read_header(const struct cfi_section *section, struct cursor *cursor,
                                              struct cursor *body, uint64_t *cie_offset)
{
    uint64_t length = cursor_left(cursor) ? cursor_u32(cursor) : 0;
    bool is_64_bit = length == UINT32_MAX;

    if (is_64_bit)
        length = cursor_u64(cursor);
    *body = cursor_take(cursor, length);
    if (length == 0 || !cursor_ok(cursor))
        return CFI_ENTRY_END;
    if (section->is_debug_frame) {
        *cie_offset = is_64_bit ? cursor_u64(body) : cursor_u32(body);
        return *cie_offset == (is_64_bit ? UINT64_MAX : UINT32_MAX) ? CFI_ENTRY_CIE : CFI_ENTRY_FDE;
    }

    uint64_t here = cursor_offset(body);
    uint32_t distance = cursor_u32(body);

    /*
     * In a 64-bit entry the LSB keeps this field at four bytes, while GDB and libdw read eight. What follows
     * a four-byte field is a version or an address, so four zero bytes there are the field's upper half.
     */
    if (is_64_bit && cursor_left(body) >= 4 && memcmp(body->next, "\0\0\0", 4) == 0)
        cursor_u32(body);
    *cie_offset = here - distance;
    return distance == 0 ? CFI_ENTRY_CIE : CFI_ENTRY_FDE;
}

enum cfi_entry_kind cfi_skip_entry(const struct cfi_section *section, struct cursor *cursor)
{
    struct cursor body;
    uint64_t cie_offset;

    /* .debug_frame has no terminator, but may have padding between the parts that it was linked from. */
    if (section->is_debug_frame && cursor_left(cursor) >= 4 && memcmp(cursor->next, "\0\0\0", 4) == 0) {
        cursor_u32(cursor);
        return CFI_ENTRY_PADDING;
    }
    return read_header(section, cursor, &body, &cie_offset);
}

/* Returns false at a letter that it does not know. */
static bool read_augmentation_letter(const struct cfi_section *section, struct cursor *data, char letter,
                                     struct cie *cie)
{
    uint8_t encoding;

    switch (letter) {
    case 'R':
        cie->pointer_encoding = cursor_u8(data);
        return true;
    case 'P': /* the personality routine: only its size matters here */
        encoding = cursor_u8(data);
        if (encoding != DW_EH_PE_omit)
            cfi_read_pointer(section, data,
                             (encoding & BASE_MASK) == DW_EH_PE_aligned ? DW_EH_PE_aligned
                                                                        : encoding & FORMAT_MASK,
                             cie->address_size, 0);
        return true;
    case 'L':
        cursor_u8(data);
        return true;
    case 'S':
        cie->is_signal_frame = true;
        return true;
    case 'B': /* return addresses are signed with the B key */
    case 'G': /* the frame has memory tags */
        return true;
    default:
        return false;
    }
}

static void read_augmentation(const struct cfi_section *section, struct cursor *body, const char *letters,
                              struct cie *cie)
{
    cie->has_augmentation_data = letters[0] == 'z';
    if (!cie->has_augmentation_data) {
        for (; *letters; letters++)
            if (!read_augmentation_letter(section, body, *letters, cie))
                cursor_fail(body, "the CIE has an unknown augmentation");
        return;
    }

    struct cursor data = cursor_take(body, cursor_uleb128(body));

    /* The length lets a reader skip the data of the letters that it does not know. */
    for (letters++; *letters && read_augmentation_letter(section, &data, *letters, cie);)
        letters++;
    if (!cursor_ok(&data))
        *body = data;
}

static bool read_cie(const struct cfi_section *section, struct cursor *body, struct cie *cie)
{
    uint8_t version = cursor_u8(body);
    const char *augmentation = cursor_string(body);

    if (version != 1 && version != 3 && version != 4)
        return cursor_fail(body, "the CIE's version is not 1, 3 or 4");
    if (strncmp(augmentation, "eh", 2) == 0) { /* GCC 2 put a pointer to its exception table here */
        cursor_bytes(body, section->word_size);
        augmentation += 2;
    }
    cie->address_size = version == 4 ? cursor_u8(body) : section->word_size;
    cie->segment_size = version == 4 ? cursor_u8(body) : 0;
    if (cie->address_size != 4 && cie->address_size != 8)
        return cursor_fail(body, "the CIE's address size is not 4 or 8");
    cie->code_alignment = cursor_uleb128(body);
    cie->data_alignment = cursor_sleb128(body);
    cie->return_column = version == 1 ? cursor_u8(body) : cursor_uleb128(body);
    read_augmentation(section, body, augmentation, cie);
    cie->instructions = cursor_offset(body);
    cie->instructions_end = cie->instructions + cursor_left(body);
    return cursor_ok(body);
}

/* On failure `body`, which is the FDE's, takes the fault. */
static bool attach_cie(const struct cfi_section *section, uint64_t offset, struct fde *fde,
                       struct cursor *body)
{
    struct cursor cursor = section->bytes, cie_body;
    uint64_t unused;

    if (fde->section == section && fde->cie.offset == offset)
        return true;
    fde->section = NULL;
    if (!cursor_seek(&cursor, offset))
        return cursor_fail(body, "the FDE points at a CIE outside the section");
    if (read_header(section, &cursor, &cie_body, &unused) != CFI_ENTRY_CIE)
        return cursor_fail(body, "the FDE points at something that is not a CIE");
    fde->cie = (struct cie){.offset = offset, .pointer_encoding = DW_EH_PE_absptr};
    if (!read_cie(section, &cie_body, &fde->cie)) {
        *body = cie_body;
        return false;
    }
    fde->section = section;
    return true;
}

bool cfi_read_fde(const struct cfi_section *section, uint64_t offset, struct fde *fde, struct cursor *fault)
{
    struct cursor cursor = section->bytes, body;
    const struct cie *cie = &fde->cie;
    uint64_t cie_offset = 0;

    cursor_seek(&cursor, offset);
    if (read_header(section, &cursor, &body, &cie_offset) != CFI_ENTRY_FDE) {
        cursor_fail(&body, "there is no FDE here");
    } else if (attach_cie(section, cie_offset, fde, &body)) {
        cursor_bytes(&body, cie->segment_size);
        fde->start = cfi_read_pointer(section, &body, cie->pointer_encoding, cie->address_size, 0);
        fde->size = read_number(&body, cie->pointer_encoding, cie->address_size);
        /* So that the end of each of its rows is an address. */
        if (fde->size > UINT64_MAX - fde->start)
            fde->size = UINT64_MAX - fde->start;
        if (cie->has_augmentation_data)
            cursor_bytes(&body, cursor_uleb128(&body));
        fde->instructions = cursor_offset(&body);
        fde->instructions_end = fde->instructions + cursor_left(&body);
    }
    if (!cursor_ok(&body)) {
        *fault = body;
        fde->size = 0;
    }
    return cursor_ok(&body);
}
