#include "harness/tables/row.h"

#include <dwarf.h>
#include <glib.h>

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

static bool rules_are_equal(const struct rule *one, const struct rule *other)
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
    if (!one || !other)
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
