#include "harness/tables/format.h"

#include <gelf.h>
#include <glib.h>

struct cursor table_bytes_at(Elf *file, const struct arch *arch, uint64_t address)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(file, &size);
    struct cursor whole = cursor_make(bytes, size, "", "");
    GElf_Phdr header;

    for (int i = 0; gelf_getphdr(file, i, &header); i++) {
        uint64_t inside = address - header.p_vaddr;

        if (header.p_type == PT_LOAD && inside < header.p_filesz &&
            cursor_seek(&whole, header.p_offset + inside))
            return cursor_in_order(
                cursor_make(whole.next, MIN(header.p_filesz - inside, cursor_left(&whole)), "", ""),
                arch->is_big_endian);
    }
    return cursor_make(NULL, 0, "", "");
}

static bool find_place(Elf *file, const char *name, uint32_t segment_type, struct section_place *place)
{
    size_t names = 0;
    GElf_Shdr section_header;
    GElf_Phdr header;

    elf_getshdrstrndx(file, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file, section));) {
        if (gelf_getshdr(section, &section_header) && section_header.sh_flags & SHF_ALLOC &&
            g_strcmp0(elf_strptr(file, names, section_header.sh_name), name) == 0) {
            *place = (struct section_place){section_header.sh_addr, section_header.sh_size};
            return true;
        }
    }
    for (int i = 0; gelf_getphdr(file, i, &header); i++) {
        if (header.p_type == segment_type) {
            *place = (struct section_place){header.p_vaddr, header.p_filesz};
            return true;
        }
    }
    return false;
}

bool table_find_section(Elf *file, const struct arch *arch, const char *name, uint32_t segment_type,
                        uint64_t *address, struct cursor *bytes)
{
    struct section_place place;

    if (!find_place(file, name, segment_type, &place))
        return false;

    struct cursor rest = table_bytes_at(file, arch, place.address);

    *address = place.address;
    *bytes = cursor_take(&rest, MIN(place.size, cursor_left(&rest)));
    return true;
}
