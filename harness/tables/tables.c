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
    GPtrArray *rows;                        /* owns those */
};

struct tables *tables_open(const struct arch *arch, table_file_finder *find_file, void *owner)
{
    struct tables *tables = g_new(struct tables, 1);

    *tables = (struct tables){.arch = arch, .find_file = find_file, .owner = owner};
    for (size_t i = 0; i < KINDS_IN_FILES; i++)
        tables->by_address[i] = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    tables->rows = g_ptr_array_new_with_free_func((GDestroyNotify)row_destroy);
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
    g_ptr_array_unref(tables->rows);
    g_free(tables);
}

static bool open_source(struct tables *tables, unsigned kinds, size_t index)
{
    if (!(kinds & sources[index].kind))
        return false;
    if (!tables->was_opened[index]) {
        Elf *file = tables->find_file(tables->owner, sources[index].file);

        tables->was_opened[index] = true;
        tables->opened[index] = file ? sources[index].format->open(file, tables->arch) : NULL;
    }
    return tables->opened[index];
}

struct row *tables_read_row(struct tables *tables, unsigned kinds, uint64_t address)
{
    struct row *row = NULL;

    for (size_t i = 0; !row && i < G_N_ELEMENTS(sources); i++)
        if (open_source(tables, kinds, i))
            row = sources[i].format->row_at(tables->opened[i], tables->arch, address);
    return row;
}

bool tables_list_entries(struct tables *tables, unsigned kinds, GArray *entries)
{
    bool is_whole = true;

    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (sources[i].format->list_entries && open_source(tables, kinds, i))
            is_whole &= sources[i].format->list_entries(
                tables->opened[i], tables->find_file(tables->owner, sources[i].file), tables->arch, entries);
    return is_whole;
}

/* Rows are large, and the next address is mostly in the row of the last. */
static struct row *obtain_row(struct tables *tables, enum table_kind kind, uint64_t address)
{
    struct row *row = tables_read_row(tables, kind, address);
    struct row *last = tables->rows->len ? tables->rows->pdata[tables->rows->len - 1] : NULL;

    if (row && last && row->kind == last->kind && row->start == last->start && row->end == last->end &&
        row->is_from_debug_frame == last->is_from_debug_frame &&
        row->is_return_signed == last->is_return_signed && rows_are_equal(row, last)) {
        row_destroy(row);
        return last;
    }
    if (row)
        g_ptr_array_add(tables->rows, row);
    return row;
}

const struct row *tables_row_at(struct tables *tables, unsigned kinds, uint64_t address)
{
    gpointer row = NULL;

    for (unsigned i = 0; !row && i < KINDS_IN_FILES; i++) {
        if (kinds >> i & 1 && !g_hash_table_lookup_extended(tables->by_address[i], &address, NULL, &row)) {
            row = obtain_row(tables, 1u << i, address);
            g_hash_table_insert(tables->by_address[i], g_memdup2(&address, sizeof address), row);
        }
    }
    return row;
}

GPtrArray *tables_list_rows(struct tables *tables, unsigned kinds, uint64_t start, uint64_t end)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)row_destroy);

    for (uint64_t address = start; address < end;) {
        struct row *row = tables_read_row(tables, kinds, address);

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
