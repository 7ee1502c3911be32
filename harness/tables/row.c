#include "harness/tables/row.h"

#include <dwarf.h>
#include <glib.h>

struct row *row_create(const struct arch *arch, enum table_kind kind, enum rule_kind callee_saved)
{
    struct row *row = g_new0(struct row, 1);

    row->kind = kind;
    row->return_register = arch_number_of_dwarf(arch, arch->return_address_column);
    row->return_address.kind = RULE_SAME;
    for (uint64_t left = arch_callee_saved(arch); left; left &= left - 1)
        row->registers[__builtin_ctzll(left)].kind = callee_saved;
    row->registers[arch_sp(arch)] =
        (struct rule){.kind = RULE_DEFAULT_SP, .offset = arch->default_row.sp_from_cfa};
    return row;
}

struct rule rule_of_loaded_sum(const struct arch *arch, enum rule_kind kind, unsigned base, int64_t offset,
                               int64_t addend)
{
    const struct operation operations[] = {
        {.code = DW_OP_bregx, .first = arch_dwarf_of_number(arch, base), .second = offset},
        {.code = DW_OP_deref, .place = 1},
        {.code = DW_OP_plus_uconst, .first = addend, .place = 2},
    };

    return (struct rule){.kind = kind,
                         .operation_count = addend ? 3 : 2,
                         .operations = g_memdup2(operations, sizeof operations)};
}

void row_destroy(struct row *row)
{
    if (!row)
        return;
    g_free(row->cfa.operations);
    g_free(row->return_address.operations);
    for (size_t i = 0; i < MAX_REGISTERS; i++)
        g_free(row->registers[i].operations);
    g_free(row);
}

bool rules_are_equal(const struct rule *one, const struct rule *other)
{
    if (one->kind != other->kind || one->base != other->base || one->offset != other->offset ||
        one->operation_count != other->operation_count)
        return false;
    for (size_t i = 0; i < one->operation_count; i++) {
        const struct operation *left = &one->operations[i], *right = &other->operations[i];

        if (left->code != right->code || left->first != right->first || left->second != right->second)
            return false;
    }
    return true;
}

bool rows_are_equal(const struct row *one, const struct row *other)
{
    if (one == other || !one || !other)
        return one == other;
    for (size_t i = 0; i < MAX_REGISTERS; i++)
        if (!rules_are_equal(&one->registers[i], &other->registers[i]))
            return false;
    return one->is_signal_frame == other->is_signal_frame && one->return_register == other->return_register &&
           rules_are_equal(&one->cfa, &other->cfa) &&
           rules_are_equal(&one->return_address, &other->return_address);
}

bool operation_reads_register(const struct operation *operation, const struct arch *arch, uint64_t *number,
                              uint64_t *addend)
{
    bool is_extended = operation->code == DW_OP_bregx;

    if (!is_extended && (operation->code < DW_OP_breg0 || operation->code > DW_OP_breg31))
        return false;
    *number =
        arch_number_of_dwarf(arch, is_extended ? operation->first : (uint64_t)operation->code - DW_OP_breg0);
    *addend = is_extended ? operation->second : operation->first;
    return true;
}

bool row_saves_callers_link(const struct row *row, const struct arch *arch)
{
    if (!row || row->kind != TABLES_DWARF || row->is_signal_frame)
        return false;

    const struct arch_register *link = arch_register_by_role(arch, ROLE_LINK);

    return link && row->return_register != link->number && row->registers[link->number].kind >= RULE_REGISTER;
}

const struct arch_register *row_cfa_base(const struct row *row, const struct arch *arch)
{
    uint64_t number, addend;

    if (!row || row->cfa.kind != RULE_VALUE)
        return NULL;
    if (!row->cfa.operation_count)
        return arch_register_by_number(arch, row->cfa.base);
    for (size_t i = 0; i < row->cfa.operation_count; i++)
        if (operation_reads_register(&row->cfa.operations[i], arch, &number, &addend))
            return arch_register_by_number(arch, number);
    return NULL;
}
