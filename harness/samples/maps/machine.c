#include "harness/samples/maps/machine.h"

#include <elfutils/libdwelf.h>
#include <sys/utsname.h>

const struct arch *machine_arch(const struct perf_header *header)
{
    if (header->machine)
        return arch_by_name(header->machine);
    return header->is_big_endian == HOST_IS_BIG_ENDIAN ? arch_of_host() : NULL;
}

static unsigned perf_number(const struct arch *arch, enum register_role role)
{
    return arch_register_by_role(arch, role)->perf;
}

/* A kernel dumps registers in its own numbering, which suits only architectures that share it. */
static bool shares_numbering(const struct arch *one, const struct arch *other)
{
    return one && other && one->is_big_endian == other->is_big_endian &&
           perf_number(one, ROLE_PROGRAM_COUNTER) == perf_number(other, ROLE_PROGRAM_COUNTER) &&
           perf_number(one, ROLE_STACK_POINTER) == perf_number(other, ROLE_STACK_POINTER);
}

bool machine_may_be_this(const struct perf_header *header)
{
    const struct arch *recorded = machine_arch(header);

    return recorded && recorded == arch_of_host();
}

bool machine_runs_this_kernel(const struct perf_header *header)
{
    struct utsname names;

    return machine_may_be_this(header) && uname(&names) == 0 &&
           g_strcmp0(header->os_release, names.release) == 0;
}

const struct arch *machine_process_arch(const struct perf_header *header, const struct elf_file *program,
                                        unsigned word_size)
{
    const struct arch *known =
        program ? arch_by_elf(program->machine, program->word_size) : machine_arch(header);

    if (!known || known->word_size == word_size)
        return known;
    /* No file was found, or the sample was taken during an exec from one word size to the other. */
    for (size_t i = 0; i < arch_count(); i++)
        if (arch_at(i)->word_size == word_size && shares_numbering(arch_at(i), known))
            return arch_at(i);
    return NULL;
}

char *machine_describe(const struct perf_header *header, const struct elf_file *program, unsigned word_size)
{
    if (!program)
        return g_strdup_printf("%u-bit code on %s", 8 * word_size,
                               header->machine ? header->machine : "this machine");

    const char *name = dwelf_elf_e_machine_string(program->machine);

    return g_strdup_printf("%u-bit %s (ELF machine %u)", 8 * program->word_size, name ? name : "code",
                           program->machine);
}
