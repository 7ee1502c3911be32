#include "harness/commands/regmap/map.h"

#include "harness/commands/regmap/names.h"
#include "harness/system/message.h"

#define LARGEST_NUMBER 65535
#define NO_PLACE (-1)
#define DECORATION " \t\"'`[](){}"

/* Which cell of a row holds what. */
struct layout {
    unsigned width;
    int name, perf, dwarf;
};

struct reader {
    const struct evidence *evidence;
    struct table *table;
    struct layout header; /* its width is 0 until one is met */
    bool dwarf_comes_first;
    unsigned line;
};

static char *trim(char *cell)
{
    size_t length = strlen(cell);

    while (length && strchr(DECORATION, cell[length - 1]))
        cell[--length] = '\0';
    return cell + strspn(cell, DECORATION);
}

static GPtrArray *split_cells(const char *line, const char *divider, bool keep_empty)
{
    g_auto(GStrv) pieces = g_regex_split_simple(divider, line, 0, 0);
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);

    for (char **piece = pieces; *piece; piece++) {
        const char *cell = trim(*piece);

        if (*cell || keep_empty)
            g_ptr_array_add(cells, g_strdup(cell));
    }
    return cells;
}

static bool parse_number(const char *cell, int *number)
{
    bool is_hexadecimal = g_ascii_strncasecmp(cell, "0x", 2) == 0;
    const char *start = cell + (is_hexadecimal ? 2 : 0);
    /* Spreadsheets and data frames write 3 as 3.0. */
    g_autofree char *digits = g_strndup(start, strlen(start) - (g_str_has_suffix(start, ".0") ? 2 : 0));
    guint64 value;

    if (!g_ascii_string_to_unsigned(digits, is_hexadecimal ? 16 : 10, 0, LARGEST_NUMBER, &value, NULL))
        return false;
    *number = value;
    return true;
}

/* NULL unless some source knows the register. */
static const char *parse_name(const struct reader *reader, const char *cell)
{
    const struct evidence *evidence = reader->evidence;
    const char *prefix = arch_assembly(evidence->arch)->perf_prefix;

    if (g_ascii_strncasecmp(cell, prefix, strlen(prefix)) == 0)
        cell += strlen(prefix);

    const char *name = register_name(evidence->arch, cell + (*cell == '%' || *cell == '$'));
    bool is_known = evidence_entry(evidence, name, COLUMN_PERF) != NO_ENTRY ||
                    evidence_entry(evidence, name, COLUMN_DWARF) != NO_ENTRY;

    return is_known ? name : NULL;
}

static bool means_none(const char *cell)
{
    return g_regex_match_simple("^(|-|-1|none|n/a)$", cell, G_REGEX_CASELESS, 0);
}

static bool mentions(const char *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS, 0);
}

static GPtrArray *split_words(const char *line)
{
    return split_cells(line, "[\\s,;|:]|[-=]>|=|\u2192", false);
}

/* Cells that may hold spaces. Runs of spaces only align columns, but other dividers may enclose nothing. */
static GPtrArray *split_columns(const char *line)
{
    if (strpbrk(line, ",;|"))
        return split_cells(line, "[,;|]", true);
    return strchr(line, '\t') ? split_cells(line, "\\t", true) : split_cells(line, " {2,}", false);
}

/* A line above the rows is a header if it names the columns, and otherwise a title. */
static void read_heading(struct reader *reader, const char *line)
{
    g_autoptr(GPtrArray) cells = split_columns(line);
    struct layout layout = {.name = NO_PLACE, .perf = NO_PLACE, .dwarf = NO_PLACE};

    if (cells->len < 2 && !mentions(line, "\\b(to|into|for|from|of|by|maps?|mapping)\\b")) {
        g_ptr_array_unref(cells);
        cells = split_words(line);
    }
    layout.width = cells->len;
    for (int i = cells->len - 1; i >= 0; i--) {
        const char *cell = cells->pdata[i];
        bool is_dwarf = mentions(cell, "dwarf"), is_perf = mentions(cell, "perf");

        if (is_dwarf != is_perf &&
            (!mentions(cell, "name") || (is_dwarf ? layout.dwarf : layout.perf) == NO_PLACE))
            *(is_dwarf ? &layout.dwarf : &layout.perf) = i;
        else if (mentions(cell, "name|reg"))
            layout.name = i;
    }
    if (layout.dwarf == NO_PLACE || (layout.perf == NO_PLACE && layout.name == NO_PLACE))
        return;
    reader->header = layout;
    reader->dwarf_comes_first = layout.dwarf < (layout.perf == NO_PLACE ? layout.name : layout.perf);
}

/* Without a header that fits: perf and DWARF, and perhaps a name before, between or after two numbers. */
static bool guess_layout(const struct reader *reader, const GPtrArray *cells, struct layout *layout)
{
    int first = 0, second = 1, number;

    layout->name = NO_PLACE;
    if (cells->len == 3) {
        for (int i = 2; i >= 0; i--)
            if (!parse_number(cells->pdata[i], &number) && !means_none(cells->pdata[i]))
                layout->name = i;
        first = layout->name == 0;
        second = layout->name == 2 ? 1 : 2;
    }
    layout->perf = reader->dwarf_comes_first ? second : first;
    layout->dwarf = reader->dwarf_comes_first ? first : second;
    return cells->len == 2 || layout->name != NO_PLACE;
}

/* A cell that holds a register's number in one numbering, or its name. */
static bool read_entry(const struct reader *reader, const char *cell, enum column column, int *entry,
                       GError **error)
{
    if (means_none(cell) || parse_number(cell, entry))
        return true;

    const char *name = parse_name(reader, cell);

    if (!name)
        return fail(error, "\"%s\" is neither a %s number nor a register of %s", cell, column_name(column),
                    reader->evidence->arch->name);
    *entry = evidence_entry(reader->evidence, name, column);
    return true;
}

static const char *cell_at(const GPtrArray *cells, int place)
{
    return place == NO_PLACE ? "" : cells->pdata[place];
}

static bool read_row(struct reader *reader, const GPtrArray *cells, const struct layout *layout,
                     GError **error)
{
    const char *name_cell = cell_at(cells, layout->name);
    const char *perf_cell = layout->perf == NO_PLACE ? name_cell : cell_at(cells, layout->perf);
    const char *name = parse_name(reader, *name_cell ? name_cell : perf_cell);
    int perf = NO_ENTRY, dwarf = NO_ENTRY;

    if (*name_cell && !name)
        return fail(error, "\"%s\" is not a register of %s", name_cell, reader->evidence->arch->name);
    if (!read_entry(reader, perf_cell, COLUMN_PERF, &perf, error) ||
        !read_entry(reader, cell_at(cells, layout->dwarf), COLUMN_DWARF, &dwarf, error))
        return false;
    /* Such a row maps nothing. If the register needs an entry, it is reported as missing. */
    if (perf == NO_ENTRY || dwarf == NO_ENTRY)
        return true;
    if (!name)
        name = evidence_name_of(reader->evidence, COLUMN_PERF, perf);

    struct table_row *row = table_append(reader->table, name ? name : g_intern_string(perf_cell));

    row->entries[COLUMN_PERF] = perf;
    row->entries[COLUMN_DWARF] = dwarf;
    row->line = reader->line;
    return true;
}

/* A title may mention a number or a register, but a row is mostly made of them. */
static bool looks_like_row(const struct reader *reader, const GPtrArray *words)
{
    unsigned entries = 0;

    for (unsigned i = 0; i < words->len; i++)
        entries += g_ascii_isdigit(*(const char *)words->pdata[i]) || parse_name(reader, words->pdata[i]);
    return entries && 2 * entries >= words->len;
}

static bool fits_header(const struct reader *reader, const GPtrArray *cells)
{
    int number;

    return reader->header.width && cells->len == reader->header.width &&
           parse_number(cells->pdata[reader->header.dwarf], &number);
}

static bool read_line(struct reader *reader, const char *line, GError **error)
{
    g_autoptr(GPtrArray) words = split_words(line);
    g_autoptr(GPtrArray) cells = split_columns(line);
    struct layout layout;

    /* An empty line, or a rule drawn under the header. */
    if (!mentions(line, "[[:alnum:]]"))
        return true;
    if (!reader->table->rows->len && !fits_header(reader, cells) && !looks_like_row(reader, words)) {
        read_heading(reader, line);
        return true;
    }
    if (cells->len == reader->header.width)
        return read_row(reader, cells, &reader->header, error);
    if (words->len == reader->header.width)
        return read_row(reader, words, &reader->header, error);
    if (!guess_layout(reader, words, &layout))
        return fail(error, "expected a perf register and a DWARF number, with a name or without");
    return read_row(reader, words, &layout, error);
}

/* Prose may mention both numberings in any order, so a comment is a header only if it has no other words. */
static void read_comment(struct reader *reader, const char *comment)
{
    if (!reader->table->rows->len && mentions(comment, "^(\\W*(perf|dwarf|name|reg(ister)?))+\\W*$"))
        read_heading(reader, comment);
}

static void warn_if_reversed(const struct evidence *evidence, const struct table *table)
{
    bool differs = false;

    for (unsigned i = 0; i < table->rows->len; i++) {
        const int *entries = ((const struct table_row *)table->rows->pdata[i])->entries;
        const char *name = evidence_name_of(evidence, COLUMN_PERF, entries[COLUMN_DWARF]);

        if (!name || evidence_entry(evidence, name, COLUMN_DWARF) != entries[COLUMN_PERF])
            return;
        name = evidence_name_of(evidence, COLUMN_PERF, entries[COLUMN_PERF]);
        differs |= evidence_entry(evidence, name, COLUMN_DWARF) != entries[COLUMN_DWARF];
    }
    if (differs)
        message("%s is right when read from DWARF to perf; if that is meant, name its columns in a header",
                table->name);
}

struct table *map_read(const struct evidence *evidence, const char *path, GError **error)
{
    g_auto(GStrv) lines = table_file_lines(path, error);
    g_autoptr(table_t) table = table_create(path);
    struct reader reader = {.evidence = evidence, .table = table};

    if (!lines)
        return NULL;
    table->is_map = true;
    for (char **line = lines; *line; line++) {
        g_autofree char *text = g_utf8_normalize(*line, -1, G_NORMALIZE_NFKC);
        g_auto(GStrv) parts = g_regex_split_simple("#|//", text, 0, 0);

        reader.line++;
        if (parts[0] && parts[1] && !*g_strstrip(parts[0]))
            read_comment(&reader, parts[1]);
        if (parts[0] && !read_line(&reader, parts[0], error)) {
            g_prefix_error(error, "%s: line %u: ", path, reader.line);
            return NULL;
        }
    }
    if (!table->rows->len) {
        set_error(error,
                  "%s maps no register; it needs a row for each, such as \"0 0\" for perf 0 and DWARF 0",
                  path);
        return NULL;
    }
    warn_if_reversed(evidence, table);
    return g_steal_pointer(&table);
}
