#include "harness/tables/tables.h"

#include "harness/tables/format.h"

/* In the order in which they are asked. */
static const struct {
    const struct table_format *format;
    enum table_kind kind;
    enum table_file file;
} sources[] = {
    {&eh_frame_format, TABLES_DWARF, TABLE_FILE_ITSELF},
    {&debug_frame_format, TABLES_DWARF, TABLE_FILE_ITSELF},
    {&debug_frame_format, TABLES_DWARF, TABLE_FILE_DEBUG},
    {&debug_frame_format, TABLES_DWARF, TABLE_FILE_MINI_DEBUG},
    {&ehabi_format, TABLES_EHABI, TABLE_FILE_ITSELF},
    {&sframe_format, TABLES_SFRAME, TABLE_FILE_ITSELF},
};

#define KINDS_IN_FILES 3

struct tables {
    const struct arch *arch;
    table_file_finder *find_file;
    void *owner;
    bool was_opened[G_N_ELEMENTS(sources)];
    void *opened[G_N_ELEMENTS(sources)];    /* NULL for a table that is not there */
    GHashTable *by_address[KINDS_IN_FILES]; /* for each kind: an address to its row, or to NULL */
};

struct tables *tables_open(const struct arch *arch, table_file_finder *find_file, void *owner)
{
    struct tables *tables = g_new(struct tables, 1);

    *tables = (struct tables){.arch = arch, .find_file = find_file, .owner = owner};
    for (size_t i = 0; i < KINDS_IN_FILES; i++)
        tables->by_address[i] =
            g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)row_destroy);
    return tables;
}

void tables_close(struct tables *tables)
{
    if (!tables)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (tables->opened[i])
            sources[i].format->close(tables->opened[i]);
    for (size_t i = 0; i < KINDS_IN_FILES; i++)
        g_hash_table_unref(tables->by_address[i]);
    g_free(tables);
}

static struct row *read_row(struct tables *tables, unsigned kinds, uint64_t address)
{
    struct row *row = NULL;

    for (size_t i = 0; !row && i < G_N_ELEMENTS(sources); i++) {
        if (!(kinds & sources[i].kind))
            continue;
        if (!tables->was_opened[i]) {
            Elf *file = tables->find_file(tables->owner, sources[i].file);

            tables->was_opened[i] = true;
            tables->opened[i] = file ? sources[i].format->open(file, tables->arch) : NULL;
        }
        if (tables->opened[i])
            row = sources[i].format->row_at(tables->opened[i], tables->arch, address);
    }
    return row;
}

const struct row *tables_row_at(struct tables *tables, unsigned kinds, uint64_t address)
{
    gpointer row = NULL;

    for (unsigned i = 0; !row && i < KINDS_IN_FILES; i++) {
        if (kinds >> i & 1 && !g_hash_table_lookup_extended(tables->by_address[i], &address, NULL, &row)) {
            row = read_row(tables, 1u << i, address);
            g_hash_table_insert(tables->by_address[i], g_memdup2(&address, sizeof address), row);
        }
    }
    return row;
}

GPtrArray *tables_list_rows(struct tables *tables, unsigned kinds, uint64_t start, uint64_t end)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)row_destroy);

    for (uint64_t address = start; address < end;) {
        struct row *row = read_row(tables, kinds, address);

        if (!row) {
            address++;
            continue;
        }
        row->start = address;
        row->end = address = CLAMP(row->end, address + 1, end);
        g_ptr_array_add(rows, row);
    }
    return rows;
}
