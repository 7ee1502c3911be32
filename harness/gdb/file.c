#include "harness/gdb/file.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "harness/system/message.h"

static void inspect_sections(Elf *elf, struct gdb_file *file)
{
    size_t names = 0;

    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        GElf_Shdr header;

        if (!gelf_getshdr(section, &header) || !header.sh_size || header.sh_type == SHT_NOBITS)
            continue;

        const char *name = elf_strptr(elf, names, header.sh_name);

        if (name && g_str_has_suffix(name, "debug_frame"))
            file->has_debug_frame = true;
        if ((header.sh_flags & SHF_ALLOC) && (header.sh_flags & SHF_EXECINSTR)) {
            file->has_code_section = true;
            file->code_address = header.sh_addr;
        }
    }
}

bool gdb_file_inspect(const char *path, struct gdb_file *file, GError **error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0)
        return fail_errno(error, "cannot open %s for GDB", path);
    *file = (struct gdb_file){.size = lseek(descriptor, 0, SEEK_END)};
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);

    if (elf)
        inspect_sections(elf, file);
    elf_end(elf);
    close(descriptor);
    return true;
}
