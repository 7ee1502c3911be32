/* A CFI row in words, for explanations. */
#include <dwarf.h>
#include <glib.h>
#include <inttypes.h>

#include "harness/tables/row.h"

static void append_register(GString *text, const struct arch *arch, uint64_t number)
{
    const struct arch_register *entry = arch_register_by_number(arch, number);

    if (entry)
        g_string_append(text, entry->name);
    else
        g_string_append_printf(text, "r%" PRIu64, arch_dwarf_of_number(arch, number));
}

static void append_operation(GString *text, const struct arch *arch, const struct operation *operation)
{
    static const char *const names[256] = {
        [DW_OP_call_frame_cfa] = "CFA",
        [DW_OP_deref] = "deref",
        [DW_OP_drop] = "drop",
        [DW_OP_dup] = "dup",
        [DW_OP_plus] = "plus",
        [DW_OP_minus] = "minus",
        [DW_OP_mul] = "mul",
        [DW_OP_and] = "and",
        [DW_OP_shl] = "shl",
        [DW_OP_ge] = "ge",
    };
    unsigned code = operation->code;
    uint64_t number, addend;

    if (operation_reads_register(operation, arch, &number, &addend)) {
        append_register(text, arch, number);
        g_string_append_printf(text, "%+" PRId64, addend);
    } else if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
        g_string_append_printf(text, "%u", code - DW_OP_lit0);
    } else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
        g_string_append_printf(text, "%" PRId64, operation->first);
    } else if (code == DW_OP_plus_uconst) {
        g_string_append_printf(text, "%+" PRId64, operation->first);
    } else if (names[code]) {
        g_string_append(text, names[code]);
    } else {
        g_string_append_printf(text, "op_0x%02x", code);
    }
}

static void append_sum(GString *text, const struct arch *arch, const struct rule *rule)
{
    if (rule->base == BASE_CFA)
        g_string_append(text, "CFA");
    else
        append_register(text, arch, rule->base);
    if (rule->base != BASE_CFA || rule->offset)
        g_string_append_printf(text, "%+" PRId64, rule->offset);
}

static void append_expression(GString *text, const struct arch *arch, const struct rule *rule)
{
    bool is_short = rule->operation_count <= 1 ||
                    (rule->operation_count == 2 && rule->operations[1].code == DW_OP_plus_uconst);

    if (!rule->operation_count)
        append_sum(text, arch, rule);
    g_string_append(text, is_short ? "" : "(");
    for (size_t i = 0; i < rule->operation_count; i++) {
        g_string_append(text, i && !is_short ? " " : "");
        append_operation(text, arch, &rule->operations[i]);
    }
    g_string_append(text, is_short ? "" : ")");
}

static void append_place(GString *text, const struct arch *arch, const struct rule *rule)
{
    switch (rule->kind) {
    case RULE_REGISTER:
        append_register(text, arch, rule->base);
        break;
    case RULE_VALUE:
        append_expression(text, arch, rule);
        break;
    case RULE_ADDRESS:
        g_string_append_c(text, '[');
        append_expression(text, arch, rule);
        g_string_append_c(text, ']');
        break;
    default:
        g_string_append(text, rule_keeps_value(rule)         ? "same"
                              : rule->kind == RULE_UNDEFINED ? "undefined"
                                                             : "malformed");
    }
}

static void append_rule(GString *text, const struct arch *arch, const char *name, const struct rule *rule)
{
    g_string_append_printf(text, "%s%s=", text->len ? " " : "", name);
    append_place(text, arch, rule);
}

char *rule_describe(const struct rule *rule, const struct arch *arch)
{
    GString *text = g_string_new(NULL);
    struct rule plain = *rule;

    /* libdw starts a register's expression with the CFA, which most leave unused. */
    if (plain.operation_count == 2 && plain.operations[0].code == DW_OP_call_frame_cfa &&
        operation_reads_register(&plain.operations[1], arch, &plain.base, (uint64_t *)&plain.offset))
        plain.operation_count = 0;
    append_place(text, arch, &plain);
    return g_string_free(text, FALSE);
}

const char *table_kind_name(enum table_kind kind)
{
    static const char *const names[] = {"dwarf", "ehabi", "sframe", "frame-pointer"};

    return names[__builtin_ctz(kind)];
}

char *row_describe(const struct row *row, const struct arch *arch)
{
    GString *text = g_string_new(NULL);

    if (row->kind != TABLES_DWARF)
        g_string_append_printf(text, "(%s)", table_kind_name(row->kind));
    if (row->cfa.kind != RULE_UNTRACKED)
        append_rule(text, arch, "CFA", &row->cfa);
    for (size_t i = 0; i < arch->register_count; i++) {
        const struct arch_register *entry = &arch->registers[i];
        const struct rule *rule = &row->registers[entry->number];
        bool is_cfa = entry->role == ROLE_STACK_POINTER && rule->kind == RULE_VALUE &&
                      rule->base == BASE_CFA && rule->offset == arch->default_row.sp_from_cfa;

        if (rule->kind >= RULE_REGISTER && !is_cfa && entry->number != row->return_register)
            append_rule(text, arch, entry->name, rule);
    }

    const struct arch_register *holder = arch_register_by_number(arch, row->return_register);
    bool is_usual = !holder || holder->role == ROLE_LINK || holder->role == ROLE_PROGRAM_COUNTER;
    g_autofree char *name = is_usual ? g_strdup("ra") : g_strdup_printf("ra(%s)", holder->name);

    append_rule(text, arch, name, &row->return_address);
    return g_string_free(text, FALSE);
}
