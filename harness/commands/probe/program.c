#include "harness/commands/probe/program.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>

#include "harness/system/message.h"

static const Dwfl_Callbacks callbacks = {
    .find_elf = dwfl_build_id_find_elf,
    .find_debuginfo = dwfl_standard_find_debuginfo,
    .section_address = dwfl_offline_section_address,
};

static bool load_elf(struct probe_program *program, const char *path, GError **error)
{
    if (access(path, R_OK) != 0)
        return fail_errno(error, "cannot open %s", path);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail(error, "%s is not a file", path);
    program->session = dwfl_begin(&callbacks);
    /* A bias of zero keeps libdwfl's addresses equal to the file's own. */
    program->module = dwfl_report_elf(program->session, path, program->path, -1, 0, true);
    if (!program->module || dwfl_report_end(program->session, NULL, NULL) != 0)
        return fail(error, "cannot read %s as an ELF file: %s", path, dwfl_errmsg(-1));

    GElf_Ehdr header;
    Dwarf_Addr bias;

    program->elf = dwfl_module_getelf(program->module, &bias);
    if (!program->elf || !gelf_getehdr(program->elf, &header))
        return fail(error, "cannot read %s as an ELF file: %s", path, dwfl_errmsg(-1));
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        return fail(error, "%s is neither a program nor a shared library; link it first", path);
    program->arch = arch_by_elf(header.e_machine, header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
    if (!program->arch || program->arch->is_big_endian != (header.e_ident[EI_DATA] == ELFDATA2MSB))
        return fail(error, "%s is for an architecture that unwindiff lacks (ELF machine %u)", path,
                    header.e_machine);
    return true;
}

static bool load_units(struct probe_program *program, const char *path, GError **error)
{
    Dwarf_Addr bias;
    Dwarf_CU *unit = NULL;
    Dwarf_Die root, split;
    uint8_t type;
    int status;

    program->dwarf = dwfl_module_getdwarf(program->module, &bias);
    if (!program->dwarf)
        return fail(error,
                    "%s has no debugging information (%s); build it with -g, or install its debug file", path,
                    dwfl_errmsg(-1));
    while ((status = dwarf_get_units(program->dwarf, unit, &unit, NULL, &type, &root, &split)) == 0) {
        if (type == DW_UT_compile)
            g_array_append_val(program->units, root);
        else if (type == DW_UT_skeleton && split.addr)
            g_array_append_val(program->units, split);
        else if (type == DW_UT_skeleton)
            message("%s: the .dwo file of a unit is missing, so its functions are not found", path);
    }
    if (program->units->len == 0)
        return fail(error, "%s has no debugging information that describes functions; build it with -g",
                    path);
    return status > 0 || fail(error, "%s: .debug_info is damaged: %s", path, dwarf_errmsg(-1));
}

static Elf *find_file(void *owner, enum table_file which)
{
    const struct probe_program *program = owner;

    if (which == TABLE_FILE_ITSELF)
        return program->elf;
    return which == TABLE_FILE_DEBUG ? dwarf_getelf(program->dwarf) : NULL;
}

struct probe_program *probe_program_open(const char *path, GError **error)
{
    g_autoptr(probe_program_t) program = g_new0(struct probe_program, 1);

    program->path = g_canonicalize_filename(path, NULL);
    program->units = g_array_new(false, false, sizeof(Dwarf_Die));
    if (!load_elf(program, path, error) || !load_units(program, path, error))
        return NULL;
    program->tables = tables_open(program->arch, find_file, program);
    return g_steal_pointer(&program);
}

void probe_program_close(struct probe_program *program)
{
    tables_close(program->tables);
    dwfl_end(program->session);
    g_array_unref(program->units);
    g_free(program->path);
    g_free(program);
}

bool probe_program_code_offset(const struct probe_program *program, uint64_t address, uint64_t *file_offset)
{
    GElf_Phdr segment;

    /* Linkers leave a dropped function at 0, which a segment that starts with the ELF header covers. */
    if (address == 0)
        return false;
    for (int i = 0; gelf_getphdr(program->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
            address - segment.p_vaddr < segment.p_memsz) {
            *file_offset = address - segment.p_vaddr + segment.p_offset;
            return true;
        }
    }
    return false;
}

bool probe_program_is(const struct probe_program *program, Elf *other)
{
    const void *our_id, *other_id;
    ssize_t id_size = dwelf_elf_gnu_build_id(program->elf, &our_id);

    if (id_size > 0)
        return dwelf_elf_gnu_build_id(other, &other_id) == id_size && memcmp(our_id, other_id, id_size) == 0;

    size_t our_size, other_size;
    const char *ours = elf_rawfile(program->elf, &our_size);
    const char *others = elf_rawfile(other, &other_size);

    return ours && others && our_size == other_size && memcmp(ours, others, our_size) == 0;
}

bool probe_die_is_named(Dwarf_Die *die, const char *name)
{
    return g_strcmp0(dwarf_diename(die), name) == 0;
}

bool probe_die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute found;

    return dwarf_attr_integrate(die, attribute, &found) && dwarf_formref_die(&found, target);
}

bool probe_die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number)
{
    Dwarf_Attribute found;

    return dwarf_attr_integrate(die, attribute, &found) && dwarf_formudata(&found, number) == 0;
}
