#include "harness/samples/maps/symbol_sources.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Consumes a number in hex, with or without "0x", and the space after it. */
static bool take_number(char **text, uint64_t *value)
{
    char *end;

    *value = g_ascii_strtoull(*text, &end, 16);
    if (end == *text || !g_ascii_isspace(*end))
        return false;
    *text = end + strspn(end, " \t");
    return true;
}

static void add_line(struct symbol_table *table, char *line)
{
    struct symbol_definition definition = {0};

    if (!take_number(&line, &definition.start) || !take_number(&line, &definition.size))
        return;
    definition.name = symbol_table_keep(table, line);
    symbol_table_add(table, &definition);
}

void add_jit_symbols(struct symbol_table *table, const char *path)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;

    if (!file)
        return;
    while (getline(&line, &capacity, file) > 0)
        add_line(table,
                 g_strchomp(line + (g_str_has_prefix(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0)));
    free(line);
    fclose(file);
}
