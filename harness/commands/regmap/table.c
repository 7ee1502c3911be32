#include "harness/commands/regmap/table.h"

#include <stdio.h>
#include <stdlib.h>

#include "harness/commands/regmap/names.h"
#include "harness/system/message.h"

#define MAX_FILE_SIZE (256 << 10)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char *const role_names[] = {
    [ROLE_SCRATCH] = "SCRATCH",
    [ROLE_CALLEE_SAVED] = "CALLEE_SAVED",
    [ROLE_FRAME_POINTER] = "FRAME_POINTER",
    [ROLE_LINK] = "LINK",
    [ROLE_STACK_POINTER] = "STACK_POINTER",
    [ROLE_PROGRAM_COUNTER] = "PROGRAM_COUNTER",
};

const char *role_name(enum register_role role)
{
    return role_names[role];
}

const char *column_name(enum column column)
{
    static const char *const names[COLUMN_COUNT] = {"DWARF", "perf", "stub", "libunwind", "role"};

    return names[column];
}

struct table *table_create(const char *name)
{
    struct table *table = g_new0(struct table, 1);

    table->name = g_strdup(name);
    table->rows = g_ptr_array_new_with_free_func(g_free);
    return table;
}

void table_destroy(void *table)
{
    g_ptr_array_unref(((struct table *)table)->rows);
    g_free(((struct table *)table)->name);
    g_free(table);
}

struct table_row *table_append(struct table *table, const char *name)
{
    struct table_row *row = g_new0(struct table_row, 1);

    row->name = name;
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        row->entries[column] = NO_ENTRY;
    g_ptr_array_add(table->rows, row);
    return row;
}

const struct table_row *table_find(const struct table *table, const char *name)
{
    for (unsigned i = 0; i < table->rows->len; i++)
        if (((const struct table_row *)table->rows->pdata[i])->name == name)
            return table->rows->pdata[i];
    return NULL;
}

void table_set(struct table *table, const char *name, enum column column, int value)
{
    struct table_row *row = (struct table_row *)table_find(table, name);

    (row ? row : table_append(table, name))->entries[column] = value;
}

int table_entry(const struct table *table, const char *name, enum column column)
{
    const struct table_row *row = table_find(table, name);

    return row ? row->entries[column] : NO_ENTRY;
}

const char *table_name_of(const struct table *table, enum column column, int value)
{
    for (unsigned i = 0; i < table->rows->len; i++) {
        const struct table_row *row = table->rows->pdata[i];

        if (row->entries[column] == value)
            return row->name;
    }
    return NULL;
}

struct table *table_of_arch(const struct arch *arch)
{
    g_autofree char *name = g_strdup_printf("arch/%s/registers.def", arch->name);
    struct table *table = table_create(name);

    for (size_t i = 0; i < arch->register_count; i++) {
        const struct arch_register *entry = &arch->registers[i];
        struct table_row *row = table_append(table, register_name(arch, entry->name));

        row->entries[COLUMN_DWARF] = entry->dwarf;
        row->entries[COLUMN_PERF] = entry->perf;
        row->entries[COLUMN_STUB] = entry->stub;
        row->entries[COLUMN_LIBUNWIND] = entry->libunwind;
        row->entries[COLUMN_ROLE] = entry->role;
    }
    for (size_t i = 0; i < arch->extra_count; i++) {
        if (arch->extras[i].perf == NOT_IN_PERF)
            continue;

        struct table_row *row = table_append(table, register_name(arch, arch->extras[i].name));

        row->entries[COLUMN_DWARF] = arch->extras[i].dwarf;
        row->entries[COLUMN_PERF] = arch->extras[i].perf;
    }
    return table;
}

/* Keeps the line breaks, and so the line numbers. */
static void blank_block_comments(char *text)
{
    for (char *start = strstr(text, "/*"); start; start = strstr(start, "/*")) {
        const char *end = strstr(start + 2, "*/");

        if (!end)
            return;
        for (; start < end + 2; start++)
            if (*start != '\n' && *start != '\r')
                *start = ' ';
    }
}

char **table_file_lines(const char *path, GError **error)
{
    g_autofree char *text = g_malloc0(MAX_FILE_SIZE + 2);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;
    bool is_read = file && !ferror(file);

    if (!is_read)
        set_errno_error(error, "cannot read %s", path);
    else if (size > MAX_FILE_SIZE)
        is_read = fail(error, "%s is over %d KiB, so it is no register table", path, MAX_FILE_SIZE >> 10);
    else if (strlen(text) != size)
        is_read = fail(error, "%s is not plain text; save it as ASCII or UTF-8", path);
    if (file)
        fclose(file);
    if (!is_read)
        return NULL;

    /* Only comments and titles hold more than ASCII, so their encoding does not matter. */
    g_autofree char *valid =
        g_utf8_make_valid(text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0), -1);

    blank_block_comments(valid);
    return g_regex_split_simple("\r\n|\r|\n", valid, 0, 0);
}

static bool parse_row(const struct arch *arch, const char *line, struct table_row *row)
{
    g_auto(GStrv) words = g_regex_split_simple(
        "^REG\\(\\s*(\\w+),\\s*(\\d{1,4}),\\s*(\\d{1,4}),\\s*(\\d{1,4}),\\s*(\\d{1,4}),\\s*(\\w+)\\s*\\)$",
        line, 0, 0);

    /* The groups stand between the empty texts before and after the match. */
    if (g_strv_length(words) != 1 + 1 + COLUMN_COUNT + 1)
        return false;
    row->name = register_name(arch, words[1]);
    for (enum column column = 0; column < COLUMN_ROLE; column++)
        row->entries[column] = strtol(words[2 + column], NULL, 10);
    for (size_t role = 0; role < G_N_ELEMENTS(role_names); role++)
        if (g_str_equal(words[2 + COLUMN_ROLE], role_names[role]))
            row->entries[COLUMN_ROLE] = role;
    return row->entries[COLUMN_ROLE] != NO_ENTRY;
}

struct table *table_read(const struct arch *arch, const char *path, GError **error)
{
    g_auto(GStrv) lines = table_file_lines(path, error);
    g_autoptr(table_t) table = table_create(path);

    if (!lines)
        return NULL;
    for (unsigned i = 0; lines[i]; i++) {
        if (!*g_strstrip(lines[i]))
            continue;

        struct table_row *row = table_append(table, NULL);

        row->line = i + 1;
        if (!parse_row(arch, lines[i], row)) {
            set_error(error, "%s: line %u is not REG(name, DWARF, perf, stub, libunwind, ROLE)", path, i + 1);
            return NULL;
        }
    }
    return g_steal_pointer(&table);
}
