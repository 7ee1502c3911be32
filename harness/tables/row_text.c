/* A CFI row in words, for explanations. */
#include "harness/tables/rows.h"

#include <dwarf.h>
#include <inttypes.h>

static void append_register(GString *text, const struct arch *arch, uint64_t number)
{
    const struct arch_register *entry = arch_register_by_dwarf(arch, number);

    if (entry)
        g_string_append(text, entry->name);
    else
        g_string_append_printf(text, "r%" PRIu64, number);
}

static void append_operation(GString *text, const struct arch *arch, const Dwarf_Op *operation)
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
    unsigned atom = operation->atom;

    if (atom == DW_OP_bregx || (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)) {
        append_register(text, arch, atom == DW_OP_bregx ? operation->number : atom - DW_OP_breg0);
        g_string_append_printf(text, "%+" PRId64,
                               atom == DW_OP_bregx ? operation->number2 : operation->number);
    } else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
        g_string_append_printf(text, "%u", atom - DW_OP_lit0);
    } else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
        g_string_append_printf(text, "%" PRId64, operation->number);
    } else if (atom == DW_OP_plus_uconst) {
        g_string_append_printf(text, "%+" PRId64, operation->number);
    } else if (names[atom]) {
        g_string_append(text, names[atom]);
    } else {
        g_string_append_printf(text, "op_0x%02x", atom);
    }
}

static void append_expression(GString *text, const struct arch *arch, const struct rule *rule)
{
    bool is_offset = rule->count == 1 || (rule->count == 2 && rule->operations[1].atom == DW_OP_plus_uconst);

    g_string_append(text, is_offset ? "" : "(");
    for (size_t i = 0; i < rule->count; i++) {
        g_string_append(text, i && !is_offset ? " " : "");
        append_operation(text, arch, &rule->operations[i]);
    }
    g_string_append(text, is_offset ? "" : ")");
}

static void append_rule(GString *text, const struct arch *arch, const char *name, const struct rule *rule)
{
    g_string_append_printf(text, "%s%s=", text->len ? " " : "", name);
    switch (rule->kind) {
    case RULE_REGISTER:
        append_register(text, arch, rule->source);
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
        g_string_append(text, rule->kind == RULE_SAME        ? "same"
                              : rule->kind == RULE_UNDEFINED ? "undefined"
                                                             : "malformed");
    }
}

char *row_describe(const struct row *row, const struct arch *arch)
{
    GString *text = g_string_new(NULL);

    append_rule(text, arch, "CFA", &row->cfa);
    for (size_t i = 0; i < arch->register_count; i++) {
        const struct arch_register *entry = &arch->registers[i];
        const struct rule *rule = &row->registers[entry->dwarf];
        bool is_cfa = entry->role == ROLE_STACK_POINTER && rule->kind == RULE_VALUE && rule->count == 1 &&
                      rule->operations[0].atom == DW_OP_call_frame_cfa;

        if (rule->kind >= RULE_REGISTER && !is_cfa && entry->dwarf != row->return_address_column)
            append_rule(text, arch, entry->name, rule);
    }
    append_rule(text, arch, "ra", &row->return_address);
    return g_string_free(text, FALSE);
}
