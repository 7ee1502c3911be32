#include "harness/tables/rows.h"

struct file_tables {
    struct module module; /* a copy, since the first module of a file may go before the others do */
    struct tables *tables;
};

struct rows {
    GHashTable *files;  /* struct module_file to struct file_tables */
    GHashTable *chains; /* struct arch to the row of its frame_chain */
};

static void file_tables_destroy(gpointer data)
{
    struct file_tables *file = data;

    tables_close(file->tables);
    g_free(file);
}

struct rows *rows_create(void)
{
    struct rows *rows = g_new(struct rows, 1);

    rows->files = g_hash_table_new_full(NULL, NULL, NULL, file_tables_destroy);
    rows->chains = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)row_destroy);
    return rows;
}

void rows_destroy(struct rows *rows)
{
    g_hash_table_unref(rows->files);
    g_hash_table_unref(rows->chains);
    g_free(rows);
}

static Elf *find_file(void *module, enum table_file which)
{
    if (which == TABLE_FILE_ITSELF)
        return module_elf(module);
    return which == TABLE_FILE_DEBUG ? module_debug_elf(module) : module_mini_debug_elf(module);
}

struct tables *rows_tables_of(struct rows *rows, const struct arch *arch, const struct module *module)
{
    struct file_tables *file = g_hash_table_lookup(rows->files, module->file);

    if (!file) {
        file = g_new(struct file_tables, 1);
        file->module = *module;
        file->tables = tables_open(arch, find_file, &file->module);
        g_hash_table_insert(rows->files, module->file, file);
    }
    return file->tables;
}

static struct row *row_of_chain(const struct arch *arch)
{
    const struct frame_chain *chain = &arch->frame_chain;
    unsigned holder = arch_register_by_name(arch, chain->holder)->number;
    struct row *row = row_create(arch, TABLES_FRAME_POINTER, RULE_UNTRACKED);

    row->cfa.kind = RULE_UNTRACKED;
    row->registers[arch_sp(arch)] = (struct rule){
        .kind = chain->gives_sp ? RULE_VALUE : RULE_UNTRACKED, .base = holder, .offset = chain->sp_offset};
    row->registers[holder] =
        (struct rule){.kind = RULE_ADDRESS, .base = holder, .offset = chain->next_offset};
    if (chain->is_back_chain)
        row->return_address =
            rule_of_loaded_sum(arch, RULE_ADDRESS, holder, chain->next_offset, chain->return_offset);
    else
        row->return_address =
            (struct rule){.kind = RULE_ADDRESS, .base = holder, .offset = chain->return_offset};
    return row;
}

const struct row *rows_find(struct rows *rows, unsigned kinds, const struct arch *arch,
                            const struct module *module, uint64_t address)
{
    const struct row *row = NULL;

    if (module && module->layout.kind == MODULE_ELF)
        row = tables_row_at(rows_tables_of(rows, arch, module), kinds,
                            arch_word(arch, address - module->layout.bias));
    if (row || !(kinds & TABLES_FRAME_POINTER) || !arch->frame_chain.holder)
        return row;
    if (!g_hash_table_contains(rows->chains, arch))
        g_hash_table_insert(rows->chains, (gpointer)arch, row_of_chain(arch));
    return g_hash_table_lookup(rows->chains, arch);
}
