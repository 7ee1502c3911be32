#include "arch/probe.h"

#include <ctype.h>
#include <elf.h>

const char *arch_probe_name(const struct arch *arch, const struct arch_register *entry)
{
    bool is_x86 = arch->elf_machine == EM_386 || arch->elf_machine == EM_X86_64;

    for (size_t i = 0; i < sizeof arch->probe_names / sizeof *arch->probe_names; i++)
        if (arch->probe_names[i].ours && strcmp(arch->probe_names[i].ours, entry->name) == 0)
            return arch->probe_names[i].kernels;
    /* x86's struct pt_regs drops the letter for the width: esp and rsp are sp, but r8 stays r8. */
    return is_x86 && !isdigit((unsigned char)entry->name[1]) ? entry->name + 1 : entry->name;
}
