#include "harness/samples/maps/unwind_sections.h"

#include <dwarf.h>

/* The header's second field, in any encoding that needs no base but the header's own place; or 0. */
static uint64_t eh_frame_address(const struct elf_file *file, uint64_t header_address)
{
    static const uint8_t sizes[8] = {[DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    struct cursor header = elf_file_bytes_at(file, header_address);
    uint8_t version = cursor_u8(&header), encoding = cursor_u8(&header);
    unsigned format = encoding & 7, size = format == DW_EH_PE_absptr ? file->word_size : sizes[format];
    bool is_signed = encoding & DW_EH_PE_signed;
    uint64_t value;

    cursor_u16(&header);
    if (size)
        value = is_signed ? (uint64_t)cursor_signed(&header, size) : cursor_unsigned(&header, size);
    else
        value = cursor_leb128(&header, is_signed);
    if ((encoding & 0xf0) == DW_EH_PE_pcrel)
        value += header_address + 4;
    else if ((encoding & 0xf0) == DW_EH_PE_datarel)
        value += header_address;
    else if (encoding & 0xf0)
        return 0;
    if (version != 1 || !cursor_ok(&header))
        return 0;
    return file->word_size == 4 ? (uint32_t)value : value;
}

/* To the terminator, or else to the last entry that fits in the segment. */
static uint64_t eh_frame_size(const struct elf_file *file, uint64_t address)
{
    struct cursor entries = elf_file_bytes_at(file, address);
    size_t start = cursor_offset(&entries), end = start;

    for (uint64_t length = 1; length; end = cursor_offset(&entries)) {
        length = cursor_u32(&entries);
        if (length == UINT32_MAX)
            length = cursor_u64(&entries);
        if (!cursor_bytes(&entries, length) || !cursor_ok(&entries))
            break;
    }
    return end - start;
}

static struct module_section *add_section(struct unwind_sections *sections, const char *name, uint32_t flags)
{
    sections->list[sections->count] = (struct module_section){.name = name, .flags = flags};
    return &sections->list[sections->count++];
}

static bool add_by_header(struct unwind_sections *sections, const struct elf_file *file, const char *name,
                          uint32_t flags)
{
    GElf_Shdr header;

    if (!file || !elf_file_section(file, name, &header) || !header.sh_size)
        return false;
    flags |= header.sh_flags & SHF_ALLOC ? SECTION_IS_LOADED : 0;
    flags |= header.sh_flags & SHF_COMPRESSED || name[1] == 'z' ? SECTION_IS_COMPRESSED : 0;

    struct module_section *section = add_section(sections, name, flags);

    section->address = flags & SECTION_IS_LOADED ? header.sh_addr : 0;
    section->size = header.sh_size;
    section->file_offset = header.sh_offset;
    return true;
}

static void add_by_address(struct unwind_sections *sections, const struct elf_file *file, const char *name,
                           uint64_t address, uint64_t size)
{
    struct cursor bytes = elf_file_bytes_at(file, address);

    if (!size)
        return;

    struct module_section *section = add_section(sections, name, SECTION_IS_LOADED);

    section->address = address;
    section->size = size;
    section->file_offset = cursor_offset(&bytes);
}

/* A type of 0 says that the section has no program header. */
static void add_loaded(struct unwind_sections *sections, const struct elf_file *file, const char *name,
                       uint32_t type)
{
    GElf_Phdr header;
    size_t index = 0;

    if (!add_by_header(sections, file, name, 0) && type && elf_file_next_segment(file, type, &index, &header))
        add_by_address(sections, file, name, header.p_vaddr, header.p_filesz);
}

struct section_place unwind_sections_place(const struct unwind_sections *sections, const char *name)
{
    for (const struct module_section *each = sections->list; each < sections->list + sections->count; each++)
        if (each->flags & SECTION_IS_LOADED && strcmp(each->name, name) == 0)
            return (struct section_place){each->address, each->size};
    return (struct section_place){0};
}

void unwind_sections_find(struct unwind_sections *sections, const struct elf_file *file,
                          const struct elf_file *debug)
{
    const struct arch *arch = arch_by_elf(file->machine, file->word_size);

    sections->count = 0;
    add_loaded(sections, file, ".eh_frame_hdr", PT_GNU_EH_FRAME);

    struct section_place header = unwind_sections_place(sections, ".eh_frame_hdr");

    if (!add_by_header(sections, file, ".eh_frame", 0) && header.size) {
        uint64_t address = eh_frame_address(file, header.address);

        add_by_address(sections, file, ".eh_frame", address, address ? eh_frame_size(file, address) : 0);
    }
    if (!add_by_header(sections, file, ".debug_frame", 0))
        add_by_header(sections, file, ".zdebug_frame", 0);
    if (!add_by_header(sections, debug, ".debug_frame", SECTION_IS_IN_DEBUG_FILE))
        add_by_header(sections, debug, ".zdebug_frame", SECTION_IS_IN_DEBUG_FILE);
    add_by_header(sections, file, ".gnu_debugdata", 0);
    add_loaded(sections, file, ".sframe", SFRAME_SEGMENT_TYPE);
    add_loaded(sections, file, ".ARM.exidx", arch && arch->has_ehabi ? PT_ARM_EXIDX : 0);
    add_loaded(sections, file, ".ARM.extab", 0);
    add_loaded(sections, file, ".text", 0);
    add_loaded(sections, file, ".got", 0);
}
