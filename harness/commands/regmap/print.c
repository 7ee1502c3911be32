#include "harness/commands/regmap/print.h"

#include <stdio.h>

#include "harness/commands/regmap/review.h"
#include "harness/system/text.h"

static const int column_widths[COLUMN_COUNT] = {7, 6, 6, 11, 18};

/* The first row has every column that the table has. */
static bool has_column(const json_t *table, enum column column)
{
    return json_object_get(json_array_get(json_object_get(table, "registers"), 0), column_key(column));
}

static void append_entry(GString *line, const json_t *entry, enum column column)
{
    const json_t *value = json_object_get(entry, "value");
    const char *status = json_member_text(entry, "status");
    const char *mark = !status || g_str_equal(status, "confirmed") ? ""
                       : g_str_equal(status, "wrong")              ? "!"
                                                                   : "?";
    g_autofree char *text =
        json_is_integer(value)
            ? g_strdup_printf("%" JSON_INTEGER_FORMAT "%s", json_integer_value(value), mark)
            : g_strconcat(value ? json_string_value(value) : "-", mark, NULL);

    g_string_append_printf(line, "%-*s", column_widths[column], text);
}

/* The cases of one register that an unwinder got through, out of all. */
static void append_score(GString *line, const json_t *unwinder, const char *name)
{
    unsigned passed = 0, all = 0;
    const json_t *trial;
    size_t i;

    json_array_foreach (json_object_get(unwinder, "cases"), i, trial) {
        if (!g_str_equal(json_member_text(trial, "register"), name))
            continue;
        all++;
        passed += g_str_equal(json_member_text(trial, "outcome"), "correct");
    }

    g_autofree char *score =
        all ? g_strdup_printf("%u/%u%s", passed, all, passed < all ? "!" : "") : g_strdup("-");

    g_string_append_printf(line, "%-11s", score);
}

static void print_heading(const json_t *table, const json_t *unwinders)
{
    g_autoptr(GString) line = g_string_new("register  ");
    const json_t *unwinder;
    size_t i;

    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if (has_column(table, column))
            g_string_append_printf(line, "%-*s", column_widths[column], column_name(column));
    g_string_append(line, unwinders ? "| " : "entry");
    json_array_foreach (unwinders, i, unwinder) {
        g_autofree char *name = printable(json_member_text(unwinder, "unwinder"));

        g_string_append_printf(line, "%-10s ", name);
    }
    puts(g_strchomp(line->str));
}

static const char *row_status(const json_t *row)
{
    const char *worst = "ok";

    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        const char *status = json_member_text(json_object_get(row, column_key(column)), "status");

        if (g_strcmp0(status, "wrong") == 0)
            return status;
        if (g_strcmp0(status, "unconfirmed") == 0)
            worst = status;
    }
    return worst;
}

static void print_row(const json_t *table, const json_t *row, const json_t *unwinders)
{
    const char *name = json_member_text(row, "name");
    g_autoptr(GString) line = g_string_new(NULL);
    const json_t *unwinder;
    size_t i;

    g_string_printf(line, "%-9s ", name);
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if (has_column(table, column))
            append_entry(line, json_object_get(row, column_key(column)), column);
    g_string_append(line, unwinders ? "| " : row_status(row));
    json_array_foreach (unwinders, i, unwinder)
        append_score(line, unwinder, name);
    puts(g_strchomp(line->str));
}

static void print_faults(const json_t *owner, const char *title)
{
    g_autofree char *place = printable(title);
    const json_t *fault;
    size_t i;

    json_array_foreach (json_object_get(owner, "faults"), i, fault) {
        const json_t *line = json_object_get(fault, "line");
        const char *expected = json_member_text(fault, "expected");
        g_autofree char *text = printable(json_member_text(fault, "message"));

        if (line)
            printf("%s:%" JSON_INTEGER_FORMAT ": %s\n", place, json_integer_value(line), text);
        else
            printf("%s: %s%s%s\n", place, text, expected ? "; this is expected: " : "",
                   expected ? expected : "");
    }
}

static void print_table(const json_t *table, const json_t *unwinders)
{
    g_autofree char *title = printable(json_member_text(table, "table"));
    size_t fault_count = json_array_size(json_object_get(table, "faults"));
    unsigned unconfirmed = 0;
    const json_t *row;
    size_t i;

    putchar('\n');
    print_heading(table, unwinders);
    json_array_foreach (json_object_get(table, "registers"), i, row) {
        print_row(table, row, unwinders);
        unconfirmed += g_str_equal(row_status(row), "unconfirmed");
    }
    putchar('\n');
    print_faults(table, json_member_text(table, "table"));
    if (fault_count)
        printf("%s: %zu %s\n", title, fault_count, fault_count == 1 ? "fault" : "faults");
    else
        printf("%s: every entry is right%s\n", title,
               unconfirmed ? ", but no source knows those marked ?" : "");
}

static void print_unwinder(const json_t *unwinder)
{
    g_autofree char *title = g_strchomp(
        g_strjoin(" ", json_member_text(unwinder, "unwinder"), json_member_text(unwinder, "version"), NULL));
    const char *unsupported = json_member_text(unwinder, "unsupported");
    size_t count = json_array_size(json_object_get(unwinder, "cases"));
    size_t failed = json_array_size(json_object_get(unwinder, "faults"));
    g_autofree char *summary =
        unsupported ? g_strdup_printf("%s: unsupported: %s", title, unsupported)
                    : g_strdup_printf("%s: gets through %zu of %zu cases", title, count - failed, count);
    g_autofree char *text = printable(summary);

    print_faults(unwinder, title);
    puts(text);
}

void regmap_print(const json_t *results)
{
    const json_t *unwinders = json_object_get(results, "unwinders");
    const json_t *item;
    size_t i;

    printf("%s, checked against ", json_member_text(results, "arch"));
    json_array_foreach (json_object_get(results, "sources"), i, item)
        printf("%s%s", i ? ", " : "", json_string_value(item));
    putchar('\n');
    json_array_foreach (json_object_get(results, "tables"), i, item)
        print_table(item, unwinders);
    json_array_foreach (unwinders, i, item)
        print_unwinder(item);
}
