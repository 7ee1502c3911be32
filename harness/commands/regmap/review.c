#include "harness/commands/regmap/review.h"

#include "harness/commands/regmap/names.h"
#include "harness/system/text.h"

struct review {
    const struct evidence *evidence;
    const struct table *table;
    json_t *faults;
};

const char *column_key(enum column column)
{
    return column == COLUMN_DWARF ? "dwarf" : column_name(column);
}

/* Takes the text. */
static void add_fault(struct review *review, const char *name, unsigned line, const char *key, char *text)
{
    json_t *fault =
        json_pack("{s:o,s:s?,s:o}", "register", json_text(name), "column", key, "message", json_text(text));

    if (line)
        json_object_set_new(fault, "line", json_integer(line));
    json_array_append_new(review->faults, fault);
    g_free(text);
}

/* The first entry that a source has in place of the row's, and the names of all sources that have it. */
static int find_objection(const struct review *review, const struct table_row *row, enum column column,
                          GString *objectors)
{
    int objection = NO_ENTRY;

    for (unsigned i = 0; i < review->evidence->sources->len; i++) {
        const struct table *source = review->evidence->sources->pdata[i];
        int entry = table_entry(source, row->name, column);

        if (entry == NO_ENTRY || entry == row->entries[column] ||
            (objection != NO_ENTRY && entry != objection))
            continue;
        g_string_append_printf(objectors, "%s%s", objection == NO_ENTRY ? "" : ", ", source->name);
        objection = entry;
    }
    return objection;
}

/* The other register whose number this is. One that perf never samples cannot be mistaken for anything. */
static const char *rightful_owner(const struct review *review, const struct table_row *row,
                                  enum column column)
{
    const char *owner = evidence_name_of(review->evidence, column, row->entries[column]);
    bool is_sampled = owner && evidence_entry(review->evidence, owner, COLUMN_PERF) != NO_ENTRY;

    return is_sampled && owner != row->name ? owner : NULL;
}

static char *describe_wrong_number(const struct review *review, const struct table_row *row,
                                   enum column column, int right, const char *objectors)
{
    const char *title = column_name(column);
    const char *owner = rightful_owner(review, row, column);
    int wrong = row->entries[column];
    GString *text = g_string_new(NULL);

    if (owner)
        g_string_printf(text, "%s %d should be %s, but holds %s's value", title, wrong, owner, row->name);
    else
        g_string_printf(text, "%s %d is not %s", title, wrong, row->name);
    if (right == NO_ENTRY)
        return g_string_free(text, false);
    if (owner && table_entry(review->table, owner, column) == right)
        g_string_append_printf(text, "; swap the two, since %s is %s %d", row->name, title, right);
    else
        g_string_append_printf(text, "; give %s %s %d", row->name, title, right);
    g_string_append_printf(text, " (%s)", objectors);
    return g_string_free(text, false);
}

static char *describe_wrong_role(const struct table_row *row, enum register_role right)
{
    static const char *const reasons[] = {
        [ROLE_SCRATCH] = "the compiler changes it without saving it",
        [ROLE_CALLEE_SAVED] = "the compiler saves it before changing it",
        [ROLE_FRAME_POINTER] = "the compiler saves it, and keeps the CFA of a variable frame in it",
        [ROLE_LINK] = "a call leaves the return address in it",
        [ROLE_STACK_POINTER] = "it is the stack pointer",
        [ROLE_PROGRAM_COUNTER] = "it is the program counter",
    };

    return g_strdup_printf("%s is marked %s, but %s; mark it %s", row->name,
                           role_name(row->entries[COLUMN_ROLE]), reasons[right], role_name(right));
}

/* Returns "confirmed", "wrong", or "unconfirmed" where no source knows. */
static const char *review_entry(struct review *review, const struct table_row *row, enum column column)
{
    g_autoptr(GString) objectors = g_string_new(NULL);
    int right = find_objection(review, row, column, objectors);
    char *text;

    if (right == NO_ENTRY && evidence_entry(review->evidence, row->name, column) != NO_ENTRY)
        return "confirmed";
    if (right == NO_ENTRY && (column == COLUMN_ROLE || !rightful_owner(review, row, column)))
        return "unconfirmed";
    if (column == COLUMN_ROLE)
        text = describe_wrong_role(row, right);
    else
        text = describe_wrong_number(review, row, column, right, objectors->str);
    add_fault(review, row->name, row->line, column_key(column), text);
    return "wrong";
}

static json_t *review_row(struct review *review, const struct table_row *row)
{
    json_t *result = json_pack("{s:o}", "name", json_text(row->name));
    bool is_sampled = evidence_entry(review->evidence, row->name, COLUMN_PERF) != NO_ENTRY;

    if (!is_sampled)
        add_fault(
            review, row->name, row->line, NULL,
            g_strdup_printf("perf samples no register %s on %s", row->name, review->evidence->arch->name));
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        int entry = row->entries[column];

        if (entry == NO_ENTRY)
            continue;

        json_t *value = column == COLUMN_ROLE ? json_string(role_name(entry)) : json_integer(entry);
        const char *status = is_sampled ? review_entry(review, row, column) : "wrong";

        json_object_set_new(result, column_key(column),
                            json_pack("{s:o,s:s}", "value", value, "status", status));
    }
    return result;
}

static void find_missing_registers(struct review *review)
{
    g_auto(GStrv) names = register_names(review->evidence->arch);

    for (char **spelling = names; *spelling; spelling++) {
        const char *name = g_intern_string(*spelling);
        int dwarf = evidence_entry(review->evidence, name, COLUMN_DWARF);
        int perf = evidence_entry(review->evidence, name, COLUMN_PERF);

        if (table_entry(review->table, name, COLUMN_DWARF) != NO_ENTRY)
            continue;
        if (dwarf != NO_ENTRY)
            add_fault(review, name, 0, NULL,
                      g_strdup_printf("%s is missing; map perf %d to DWARF %d", name, perf, dwarf));
        else if (!review->table->is_map)
            add_fault(review, name, 0, NULL, g_strdup_printf("%s is missing; it is perf %d", name, perf));
    }
}

json_t *review_table(const struct evidence *evidence, const struct table *table)
{
    struct review review = {.evidence = evidence, .table = table, .faults = json_array()};
    json_t *registers = json_array();

    for (unsigned i = 0; i < table->rows->len; i++)
        json_array_append_new(registers, review_row(&review, table->rows->pdata[i]));
    find_missing_registers(&review);
    return json_pack("{s:o,s:o,s:o}", "table", json_text(table->name), "registers", registers, "faults",
                     review.faults);
}
