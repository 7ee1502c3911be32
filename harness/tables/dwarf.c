/* Rows from .eh_frame and .debug_frame, as the system's libdw reads them. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <glib.h>
#include <stdlib.h>

#include "harness/tables/dwarf_entries.h"
#include "harness/tables/format.h"

/* The usual expressions are a register or the CFA, plus a constant. */
static bool take_as_sum(struct rule *rule, const struct arch *arch)
{
    const struct operation *operations = rule->operations;
    size_t count = rule->operation_count;

    if (count == 1 && operation_reads_register(operations, arch, &rule->base, (uint64_t *)&rule->offset))
        return true;
    if (count > 2 || operations[0].code != DW_OP_call_frame_cfa ||
        (count == 2 && operations[1].code != DW_OP_plus_uconst))
        return false;
    rule->base = BASE_CFA;
    rule->offset = count == 2 ? operations[1].first : 0;
    return true;
}

static struct rule computed_rule(const struct arch *arch, enum rule_kind kind, const Dwarf_Op *operations,
                                 size_t count)
{
    if (count == 0)
        return (struct rule){.kind = RULE_MALFORMED};

    struct rule rule = {.kind = kind, .operation_count = count, .operations = g_new(struct operation, count)};

    for (size_t i = 0; i < count; i++)
        rule.operations[i] = (struct operation){operations[i].atom, operations[i].number,
                                                operations[i].number2, (int64_t)operations[i].offset};
    if (take_as_sum(&rule, arch)) {
        rule.operation_count = 0;
        g_clear_pointer(&rule.operations, g_free);
    }
    return rule;
}

static struct rule read_rule(Dwarf_Frame *frame, const struct arch *arch, int column)
{
    Dwarf_Op space[3], *operations;
    size_t count;

    if (dwarf_frame_register(frame, column, space, &operations, &count) != 0)
        return (struct rule){.kind = RULE_MALFORMED};
    if (count == 0)
        return (struct rule){.kind = operations ? RULE_UNDEFINED : RULE_SAME};
    if (count == 1 && operations[0].atom == DW_OP_regx)
        return (struct rule){.kind = RULE_REGISTER, .base = arch_number_of_dwarf(arch, operations[0].number)};
    if (operations[count - 1].atom == DW_OP_stack_value)
        return computed_rule(arch, RULE_VALUE, operations, count - 1);
    return computed_rule(arch, RULE_ADDRESS, operations, count);
}

/*
 * libdw does not tell a rule from its own default, and some of its defaults are not the ABI's. On x86-64 it
 * preserves register 0, where it means rbx.
 */
static void correct_default(struct row *row, const struct arch *arch, const struct arch_register *entry)
{
    struct rule *rule = &row->registers[entry->number];

    if (rule->kind != RULE_UNDEFINED && rule->kind != RULE_SAME)
        return;
    if (entry->role == ROLE_STACK_POINTER)
        *rule = arch->default_row.sp_needs_rule
                    ? (struct rule){.kind = RULE_SAME}
                    : (struct rule){.kind = RULE_DEFAULT_SP, .offset = arch->default_row.sp_from_cfa};
    else if (entry->role == ROLE_CALLEE_SAVED || entry->role == ROLE_FRAME_POINTER)
        rule->kind = rule->kind == RULE_UNDEFINED ? RULE_SAME_OR_UNDEFINED : RULE_SAME;
    else if (entry->number == row->return_register || entry->dwarf == 0)
        rule->kind = RULE_UNDEFINED;
    else if (entry->role == ROLE_LINK)
        rule->kind = RULE_SAME; /* the call has linked another register */
}

static struct row *read_row(Dwarf_Frame *frame, const struct arch *arch)
{
    struct row *row = g_new0(struct row, 1);
    int column = dwarf_frame_info(frame, &row->start, &row->end, &row->is_signal_frame);
    const struct arch_register *holder = arch_register_by_dwarf(arch, column);
    Dwarf_Op *operations;
    size_t count;

    row->kind = TABLES_DWARF;
    row->return_register = arch_number_of_dwarf(arch, column);
    row->return_address = read_rule(frame, arch, column);
    /* libdw has a default only for the usual column. A call that links another register leaves it there. */
    if (row->return_address.kind == RULE_UNDEFINED && holder && holder->role == ROLE_SCRATCH)
        row->return_address.kind = RULE_SAME_OR_UNDEFINED;
    if (dwarf_frame_cfa(frame, &operations, &count) == 0)
        row->cfa = computed_rule(arch, RULE_VALUE, operations, count);
    else
        row->cfa.kind = RULE_MALFORMED;
    for (size_t i = 0; i < arch->register_count; i++) {
        const struct arch_register *entry = &arch->registers[i];

        if (entry->role == ROLE_PROGRAM_COUNTER)
            continue;
        row->registers[entry->number] = read_rule(frame, arch, (int)entry->dwarf);
        correct_default(row, arch, entry);
    }
    return row;
}

static struct row *cfi_row_at(void *cfi, const struct arch *arch, uint64_t address)
{
    g_autofree Dwarf_Frame *frame = NULL;

    return dwarf_cfi_addrframe(cfi, address, &frame) == 0 ? read_row(frame, arch) : NULL;
}

static void *open_eh_frame(Elf *file, G_GNUC_UNUSED const struct arch *arch)
{
    return dwarf_getcfi_elf(file);
}

static void close_eh_frame(void *cfi)
{
    dwarf_cfi_end(cfi);
}

const struct table_format eh_frame_format = {open_eh_frame, cfi_row_at, close_eh_frame,
                                             list_eh_frame_entries};

/* libdw decompresses all of a debug file at once, so a file without the section is not opened. */
static void *open_debug_frame(Elf *file, G_GNUC_UNUSED const struct arch *arch)
{
    return find_debug_frame(file) ? dwarf_begin_elf(file, DWARF_C_READ, NULL) : NULL;
}

static struct row *debug_frame_row_at(void *dwarf, const struct arch *arch, uint64_t address)
{
    struct row *row = cfi_row_at(dwarf_getcfi(dwarf), arch, address);

    if (row)
        row->is_from_debug_frame = true;
    return row;
}

static void close_debug_frame(void *dwarf)
{
    dwarf_end(dwarf);
}

const struct table_format debug_frame_format = {open_debug_frame, debug_frame_row_at, close_debug_frame,
                                                list_debug_frame_entries};
