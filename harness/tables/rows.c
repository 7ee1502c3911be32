#include "harness/tables/rows.h"

struct file_tables {
    struct module module; /* a copy, since the first module of a file may go before the others do */
    struct tables *tables;
};

struct rows {
    GHashTable *files; /* struct module_file to struct file_tables */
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
    return rows;
}

void rows_destroy(struct rows *rows)
{
    g_hash_table_unref(rows->files);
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

const struct row *rows_find(struct rows *rows, const struct arch *arch, const struct module *module,
                            uint64_t address)
{
    if (!module || module->layout.kind != MODULE_ELF)
        return NULL;
    return tables_row_at(rows_tables_of(rows, arch, module), arch_word(arch, address - module->layout.bias));
}
