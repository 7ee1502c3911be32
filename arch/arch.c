#include "arch/arch.h"

#include <elf.h>
#include <link.h>
#include <string.h>

#define ARCHITECTURE(name, ...) extern const struct arch arch_##name;
#include "architectures.def"
#undef ARCHITECTURE

static const struct {
    const struct arch *arch;
    struct arch_toolchain toolchain;
} architectures[] = {
#define ARCHITECTURE(name, ...) {&arch_##name, {__VA_ARGS__}},
#include "architectures.def"
#undef ARCHITECTURE
};

size_t arch_count(void)
{
    return sizeof architectures / sizeof architectures[0];
}

const struct arch *arch_at(size_t index)
{
    return architectures[index].arch;
}

size_t arch_index(const struct arch *arch)
{
    const struct arch *original = arch_by_elf(arch->elf_machine, arch->word_size);
    size_t index = 0;

    while (index + 1 < arch_count() && arch_at(index) != original)
        index++;
    return index;
}

const struct arch_toolchain *arch_toolchain(const struct arch *arch)
{
    return &architectures[arch_index(arch)].toolchain;
}

const struct arch *arch_by_name(const char *name)
{
    for (size_t i = 0; i < arch_count(); i++) {
        const struct arch *arch = arch_at(i);

        if (strcmp(arch->name, name) == 0)
            return arch;
        for (const char *const *alias = arch->aliases; *alias; alias++)
            if (strcmp(*alias, name) == 0)
                return arch;
    }
    return NULL;
}

const struct arch *arch_by_elf(unsigned elf_machine, unsigned word_size)
{
    for (size_t i = 0; i < arch_count(); i++)
        if (arch_at(i)->elf_machine == elf_machine && arch_at(i)->word_size == word_size)
            return arch_at(i);
    return NULL;
}

const struct arch *arch_of_host(void)
{
    /* The linker defines this as the ELF header of the file that holds this code. */
    extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

    return arch_by_elf(__ehdr_start.e_machine, sizeof(void *));
}

uint64_t arch_dwarf_of_number(const struct arch *arch, uint64_t number)
{
    const struct arch_register *entry = arch_register_by_number(arch, number);

    return entry ? entry->dwarf : number - NO_REGISTER - 1;
}

const struct arch_register *arch_register_by_name(const struct arch *arch, const char *name)
{
    for (size_t i = 0; i < arch->register_count; i++)
        if (strcmp(arch->registers[i].name, name) == 0)
            return &arch->registers[i];
    return NULL;
}

const struct arch_register *arch_register_by_role(const struct arch *arch, enum register_role role)
{
    for (size_t i = 0; i < arch->register_count; i++)
        if (arch->registers[i].role == role)
            return &arch->registers[i];
    return NULL;
}
