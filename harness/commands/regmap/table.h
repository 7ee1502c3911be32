/* Numbers and roles by register name: a table under test, or what one independent source says. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REGMAP_TABLE_H
#define UNWINDIFF_HARNESS_COMMANDS_REGMAP_TABLE_H

#include <glib.h>

#include "arch/arch.h"

/* In the order of registers.def. */
enum column {
    COLUMN_DWARF,
    COLUMN_PERF,
    COLUMN_STUB,
    COLUMN_LIBUNWIND,
    COLUMN_ROLE, /* an enum register_role */
    COLUMN_COUNT,
};

#define NO_ENTRY (-1)

struct table_row {
    const char *name; /* from register_name() */
    int entries[COLUMN_COUNT];
    unsigned line; /* in the table's file, or 0 */
};

struct table {
    char *name;
    bool is_map; /* it has only the DWARF and perf columns */
    GPtrArray *rows;
};

struct table *table_create(const char *name);
void table_destroy(void *table);

typedef struct table table_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table_t, table_destroy)

/* The table that this program was built with, and its extra registers. */
struct table *table_of_arch(const struct arch *arch);
/* Reads a file in the form of registers.def. */
struct table *table_read(const struct arch *arch, const char *path, GError **error);

/* Appends a row without entries. */
struct table_row *table_append(struct table *table, const char *name);
/* Sets one entry, in a new row if the name has none. */
void table_set(struct table *table, const char *name, enum column column, int value);
/* These give the first match, and NULL or NO_ENTRY where there is none. */
const struct table_row *table_find(const struct table *table, const char *name);
int table_entry(const struct table *table, const char *name, enum column column);
const char *table_name_of(const struct table *table, enum column column, int value);

/* The lines of a small UTF-8 text file, with any line ending. The caller frees them. */
char **table_file_lines(const char *path, GError **error);

const char *column_name(enum column column);
/* As registers.def spells it. */
const char *role_name(enum register_role role);

#endif
