#include "harness/maps/symbol_sources.h"

/* Keeps an address that is in no listed function, such as a BPF program's, from taking the name below it. */
#define MAX_KERNEL_FUNCTION_SIZE (1 << 20)

typedef void line_reader(struct symbol_table *table, char *line);

static void read_lines(struct symbol_table *table, const char *path, line_reader *read_line)
{
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    char *line = NULL;
    size_t capacity = 0;

    if (!file)
        return;
    while (getline(&line, &capacity, file) > 0)
        read_line(table, g_strchomp(line + (g_str_has_prefix(line, "\xef\xbb\xbf") ? 3 : 0)));
    free(line);
    fclose(file);
}

/* Consumes a number in hex, with or without "0x", and the space after it. */
static bool take_number(char **text, uint64_t *value)
{
    char *end;

    *value = strtoull(*text, &end, 16);
    if (end == *text || !g_ascii_isspace(*end))
        return false;
    *text = end + strspn(end, " \t");
    return true;
}

static void read_jit_line(struct symbol_table *table, char *line)
{
    struct symbol_definition definition = {0};

    if (!take_number(&line, &definition.start) || !take_number(&line, &definition.size))
        return;
    definition.name = symbol_table_keep(table, line);
    symbol_table_add(table, &definition);
}

void add_jit_symbols(struct symbol_table *table, const char *path)
{
    read_lines(table, path, read_jit_line);
}

static void read_kernel_line(struct symbol_table *table, char *line)
{
    struct symbol_definition definition = {.size = MAX_KERNEL_FUNCTION_SIZE, .is_label = true};

    /* To a user who may not see them, all addresses are zero. */
    if (!take_number(&line, &definition.start) || definition.start == 0 || strlen(line) < 3 ||
        !strchr("tTwW", line[0]))
        return;
    definition.is_local = line[0] == 't';
    definition.is_weak = g_ascii_tolower(line[0]) == 'w';
    line += 2;
    line[strcspn(line, " \t")] = '\0';
    definition.name = symbol_table_keep(table, line);
    symbol_table_add(table, &definition);
}

void add_kernel_symbols(struct symbol_table *table, const char *path)
{
    read_lines(table, path, read_kernel_line);
}
