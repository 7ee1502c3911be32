/* The sources that are asked through the generated program's ELF file: the assembler and libdw. */
#include <elfutils/libdwfl.h>

#include "harness/commands/regmap/names.h"
#include "harness/commands/regmap/program.h"
#include "harness/commands/regmap/sources.h"
#include "harness/system/message.h"
#include "harness/tables/tables.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dwfl, dwfl_end)

static void read_labels(struct evidence *evidence, Dwfl_Module *module)
{
    for (int i = 1; i < dwfl_module_getsymtab(module); i++) {
        GElf_Sym symbol;
        const char *name = dwfl_module_getsym(module, i, &symbol, NULL);

        if (name)
            g_hash_table_insert(evidence->labels, g_strdup(name),
                                g_memdup2(&symbol.st_value, sizeof symbol.st_value));
    }
}

/* The number that the assembler gave a register where it carries the CFA, and the return address column. */
static bool read_numbers(const struct evidence *evidence, struct tables *tables, const char *name,
                         int *number, int *return_address)
{
    g_autofree char *label = case_label(CASE_CFA, name);
    const struct row *row = tables_row_at(tables, TABLES_DWARF, evidence_label(evidence, label));

    if (!row || row->cfa.kind != RULE_VALUE || row->cfa.operation_count)
        return false;
    *number = (int)arch_dwarf_of_number(evidence->arch, row->cfa.base);
    *return_address = (int)arch_dwarf_of_number(evidence->arch, row->return_register);
    return true;
}

static Elf *find_file(void *module, enum table_file which)
{
    Dwarf_Addr bias;

    return which == TABLE_FILE_ITSELF ? dwfl_module_getelf(module, &bias) : NULL;
}

static bool ask_assembler(struct evidence *evidence, Dwfl_Module *module, GError **error)
{
    const struct assembly *assembly = arch_assembly(evidence->arch);
    struct table *source = evidence_add_source(evidence, "the assembler");
    g_auto(GStrv) names = register_names(evidence->arch);
    g_autoptr(tables_t) tables = tables_open(evidence->arch, find_file, module);
    int number, return_address = NO_ENTRY;

    for (char **name = names; *name; name++) {
        if (g_str_equal(*name, assembly->program_counter) || word_matches(assembly->misnumbered, *name))
            continue;
        if (!read_numbers(evidence, tables, *name, &number, &return_address))
            return fail(error, "the assembler wrote no CFA rule for %s", *name);
        table_set(source, g_intern_string(*name), COLUMN_DWARF, number);
    }
    if (g_str_equal(assembly->return_address, assembly->program_counter))
        table_set(source, g_intern_string(assembly->program_counter), COLUMN_DWARF, return_address);
    return true;
}

static int note_libdw_name(void *data, int number, G_GNUC_UNUSED const char *set,
                           G_GNUC_UNUSED const char *prefix, const char *name, G_GNUC_UNUSED int bits,
                           G_GNUC_UNUSED int type)
{
    const struct evidence *evidence = data;
    struct table *source = evidence->sources->pdata[evidence->sources->len - 1];

    name = register_name(evidence->arch, name);
    if (!word_matches(arch_assembly(evidence->arch)->unnamed_in_libdw, name))
        table_set(source, name, COLUMN_DWARF, number);
    return 0;
}

bool ask_assembler_and_libdw(struct evidence *evidence, GError **error)
{
    static const Dwfl_Callbacks callbacks = {0};
    g_autoptr(Dwfl) session = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_elf(session, "registers", evidence->program, -1, 0, true);

    if (!module || dwfl_report_end(session, NULL, NULL) != 0)
        return fail(error, "libdw cannot read the generated program: %s", dwfl_errmsg(-1));
    read_labels(evidence, module);
    if (!ask_assembler(evidence, module, error))
        return false;
    evidence_add_source(evidence, "libdw");
    return dwfl_module_register_names(module, note_libdw_name, evidence) == 0 ||
           fail(error, "libdw does not name the registers of %s: %s", evidence->arch->name, dwfl_errmsg(-1));
}
