/* The harness's one source of rows: all unwind tables of one file. Addresses are ELF virtual addresses. */
#ifndef UNWINDIFF_HARNESS_TABLES_TABLES_H
#define UNWINDIFF_HARNESS_TABLES_TABLES_H

#include <glib.h>
#include <libelf.h>

#include "harness/tables/entry.h"
#include "harness/tables/row.h"

enum table_file {
    TABLE_FILE_ITSELF,
    TABLE_FILE_DEBUG,
    TABLE_FILE_MINI_DEBUG, /* inside .gnu_debugdata */
};

/* Gives one of the files, or NULL. It is called when that file is first needed. */
typedef Elf *table_file_finder(void *owner, enum table_file which);

struct tables;

/* The owner and its files must outlive the tables. */
struct tables *tables_open(const struct arch *arch, table_file_finder *find_file, void *owner);
void tables_close(struct tables *tables);

typedef struct tables tables_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tables_t, tables_close)

/*
 * From the first table that covers the address, or NULL. `kinds` is a set of enum table_kind. The row lives
 * as long as the tables.
 */
const struct row *tables_row_at(struct tables *tables, unsigned kinds, uint64_t address);
/* The same, but a new row each time, which the caller destroys. */
struct row *tables_read_row(struct tables *tables, unsigned kinds, uint64_t address);
/* Adds a struct table_entry for each entry of DWARF or SFrame. Returns false if some could not be read. */
bool tables_list_entries(struct tables *tables, unsigned kinds, GArray *entries);
/*
 * The rows of the code from `start` to before `end`, such as a function's, in order and cut to that range.
 * Addresses that no table covers have none. The array owns its rows.
 */
GPtrArray *tables_list_rows(struct tables *tables, unsigned kinds, uint64_t start, uint64_t end);

#endif
