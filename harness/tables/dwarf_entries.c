#include "harness/tables/dwarf_entries.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "harness/tables/format.h"

struct frame_section {
    const struct arch *arch;
    const unsigned char *identification;
    Elf_Data data;
    uint64_t address;
    bool is_debug_frame;
};

/* What an FDE takes from its CIE. */
struct common_part {
    Dwarf_Off offset;
    struct table_entry entry;
    bool is_sound, has_augmentation;
    uint8_t call_sites_encoding;
};

static int read_next(struct frame_section *section, Dwarf_Off offset, Dwarf_Off *next, Dwarf_CFI_Entry *entry)
{
    return dwarf_next_cfi(section->identification, &section->data, !section->is_debug_frame, offset, next,
                          entry);
}

/* LSB 5.0, section 10.6.1. The data of an unknown letter has no stated size, so the letters after it are
 * lost. */
static struct common_part read_common_part(struct frame_section *section, Dwarf_Off offset)
{
    struct common_part part = {.offset = offset, .call_sites_encoding = DW_EH_PE_omit};
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;

    if (read_next(section, offset, &next, &entry) != 0 || !dwarf_cfi_cie_p(&entry))
        return part;

    const Dwarf_CIE *cie = &entry.cie;
    struct cursor data = cursor_make(cie->augmentation_data, cie->augmentation_data_size, "", "");

    part.has_augmentation = *cie->augmentation == 'z';
    for (const char *letter = cie->augmentation + 1;
         part.has_augmentation && *letter && strchr("RLPSBG", *letter); letter++) {
        if (*letter == 'R')
            part.entry.pointer_encoding = cursor_u8(&data);
        else if (*letter == 'L')
            part.call_sites_encoding = cursor_u8(&data);
        else if (*letter == 'P')
            read_encoded_pointer(&data, section->arch, 0, cursor_u8(&data) & 0xf);
    }
    part.entry.initial_program = cie->initial_instructions;
    part.entry.initial_size = cie->initial_instructions_end - cie->initial_instructions;
    part.entry.code_alignment = cie->code_alignment_factor;
    part.entry.is_from_debug_frame = section->is_debug_frame;
    part.is_sound = cursor_ok(&data) && cie->initial_instructions <= cie->initial_instructions_end;
    return part;
}

static bool add_entry(const struct frame_section *section, const struct common_part *common,
                      const Dwarf_FDE *fde, GArray *entries)
{
    const struct arch *arch = section->arch;
    const uint8_t *bytes = section->data.d_buf;
    struct cursor fields = cursor_in_order(cursor_make(bytes, fde->end - bytes, "", ""), arch->is_big_endian);
    struct table_entry entry = common->entry;

    cursor_seek(&fields, fde->start - bytes);
    entry.start = read_encoded_pointer(&fields, arch, section->address, entry.pointer_encoding);
    entry.size = read_encoded_pointer(&fields, arch, 0, entry.pointer_encoding & 0xf);

    struct cursor augmentation = cursor_take(&fields, common->has_augmentation ? cursor_uleb128(&fields) : 0);

    if (common->call_sites_encoding != DW_EH_PE_omit)
        entry.call_sites =
            read_encoded_pointer(&augmentation, arch, section->address, common->call_sites_encoding);
    entry.program = fields.next;
    entry.program_size = cursor_left(&fields);
    entry.program_address = section->address + cursor_offset(&fields);
    if (!common->is_sound || !cursor_ok(&fields))
        return false;
    g_array_append_val(entries, entry);
    return true;
}

static bool list_entries(struct frame_section *section, GArray *entries)
{
    struct common_part common = {.offset = UINT64_MAX};
    bool is_whole = true;

    for (Dwarf_Off offset = 0, next = 0; offset + sizeof(uint32_t) <= section->data.d_size; offset = next) {
        Dwarf_CFI_Entry entry;

        /* Without section headers, a length of 0 is all that shows the end. */
        if (!load_unsigned((const uint8_t *)section->data.d_buf + offset, sizeof(uint32_t), false))
            break;

        int status = read_next(section, offset, &next, &entry);

        if (status > 0 || next <= offset)
            return is_whole && status > 0;
        is_whole &= status == 0;
        if (status < 0 || dwarf_cfi_cie_p(&entry))
            continue;
        if (entry.fde.CIE_pointer != common.offset)
            common = read_common_part(section, entry.fde.CIE_pointer);
        is_whole &= add_entry(section, &common, &entry.fde, entries);
    }
    return is_whole;
}

bool list_eh_frame_entries(G_GNUC_UNUSED void *table, Elf *file, const struct arch *arch, GArray *entries)
{
    struct frame_section section = {arch, (const unsigned char *)elf_getident(file, NULL),
                                    .is_debug_frame = false};
    struct cursor bytes;

    if (!table_find_section(file, arch, ".eh_frame", UINT32_MAX, &section.address, &bytes)) {
        if (!table_find_section(file, arch, ".eh_frame_hdr", PT_GNU_EH_FRAME, &section.address, &bytes))
            return true;
        cursor_u8(&bytes); /* the version */

        unsigned encoding = cursor_u8(&bytes);

        cursor_u16(&bytes); /* the encodings of the search table */
        section.address = read_encoded_pointer(&bytes, arch, section.address, encoding);
        bytes = table_bytes_at(file, arch, section.address);
    }
    section.data = (Elf_Data){.d_buf = (void *)bytes.next, .d_size = cursor_left(&bytes)};
    return list_entries(&section, entries);
}

Elf_Scn *find_debug_frame(Elf *file)
{
    size_t names;
    GElf_Shdr header;

    if (elf_getshdrstrndx(file, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file, section));) {
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(file, names, header.sh_name) : NULL;

        if (name && g_str_has_suffix(name, "debug_frame"))
            return section;
    }
    return NULL;
}

bool list_debug_frame_entries(G_GNUC_UNUSED void *table, Elf *file, const struct arch *arch, GArray *entries)
{
    const Elf_Data *data = elf_getdata(find_debug_frame(file), NULL);

    if (!data || !data->d_buf)
        return data;

    struct frame_section section = {arch, (const unsigned char *)elf_getident(file, NULL), *data,
                                    .is_debug_frame = true};

    return list_entries(&section, entries);
}
