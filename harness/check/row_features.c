#include "harness/check/row_features.h"

#include <dwarf.h>
#include <elfutils/known-dwarf.h>

#include "harness/results/part.h"

enum rule_form rule_form(const struct rule *rule)
{
    bool is_offset = !rule->operation_count && rule->base == BASE_CFA;

    switch (rule->kind) {
    case RULE_SAME:
    case RULE_SAME_OR_UNDEFINED:
    case RULE_DEFAULT_SP:
        return FORM_SAME_VALUE;
    case RULE_REGISTER:
        return FORM_REGISTER;
    case RULE_VALUE:
        return is_offset ? FORM_VAL_OFFSET : FORM_VAL_EXPRESSION;
    case RULE_ADDRESS:
        return is_offset ? FORM_OFFSET : FORM_EXPRESSION;
    default:
        return FORM_UNDEFINED;
    }
}

const char *rule_form_name(enum rule_form form)
{
    static const char *const names[FORM_COUNT] = {"undefined", "same_value", "offset",        "val_offset",
                                                  "register",  "expression", "val_expression"};

    return names[form];
}

static bool is_a_rule(const struct rule *rule)
{
    return rule_form(rule) > FORM_SAME_VALUE;
}

static uint64_t registers_read(const struct rule *rule, const struct arch *arch)
{
    uint64_t set = is_a_rule(rule) && !rule->operation_count ? register_bit(rule->base) : 0, number, addend;

    for (size_t i = 0; i < rule->operation_count; i++)
        if (operation_reads_register(&rule->operations[i], arch, &number, &addend))
            set |= register_bit(number);
    return set & arch_all_registers(arch) & ~register_bit(arch_sp(arch)) & ~register_bit(arch_pc(arch));
}

uint64_t row_needed_registers(const struct row *row, const struct arch *arch)
{
    return registers_read(&row->cfa, arch) | registers_read(&row->return_address, arch);
}

static void add_feature(GPtrArray **features, const char *kind, const char *value)
{
    g_autofree char *feature = g_strconcat(kind, ":", value, NULL);

    texts_add_once(features, feature);
}

static const char *operation_name(unsigned code)
{
#define DWARF_ONE_KNOWN_DW_OP(name, number) [number] = #number,
    static const char *const names[UINT8_MAX + 1] = {DWARF_ALL_KNOWN_DW_OP};

    if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
        return "DW_OP_lit";
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
        return "DW_OP_breg";
    /* libdw puts this one before a register's expression, and no file has it. */
    return code == DW_OP_call_frame_cfa ? NULL : names[code];
}

/* Operations that an evaluator tends to handle in one place, so that one bug breaks several. */
static const char *operation_family(unsigned code)
{
    switch (code) {
    case DW_OP_const1s:
    case DW_OP_const2s:
    case DW_OP_const4s:
    case DW_OP_const8s:
        return "signed-constant";
    case DW_OP_abs:
    case DW_OP_div:
    case DW_OP_shra:
    case DW_OP_lt:
    case DW_OP_le:
    case DW_OP_gt:
    case DW_OP_ge:
        return "signed-arithmetic";
    default:
        return NULL;
    }
}

static void add_operations(GPtrArray **features, const struct rule *rule, const struct arch *arch)
{
    uint64_t number, addend;

    for (size_t i = 0; i < rule->operation_count; i++) {
        const struct operation *operation = &rule->operations[i];
        bool reads = operation_reads_register(operation, arch, &number, &addend);

        if (operation_name(operation->code))
            add_feature(features, "operation", operation_name(operation->code));
        if (operation_family(operation->code))
            texts_add_once(features, operation_family(operation->code));
        if ((operation->code == DW_OP_bra || operation->code == DW_OP_skip) && (int16_t)operation->first < 0)
            texts_add_once(features, "backward-branch");
        for (size_t j = 0; reads && j < arch->extra_count; j++) {
            if (arch->extras[j].dwarf == arch_dwarf_of_number(arch, number)) {
                add_feature(features, "needs", arch->extras[j].name);
                add_feature(features, "needs", "extra");
            }
        }
    }
}

static void add_register_rule(GPtrArray **features, const struct row *row, const struct rule *rule,
                              const struct arch *arch)
{
    if (!is_a_rule(rule))
        return;
    add_feature(features, "rule", rule_form_name(rule_form(rule)));
    add_operations(features, rule, arch);
    for (uint64_t left = registers_read(rule, arch); left; left &= left - 1)
        if (is_a_rule(&row->registers[__builtin_ctzll(left)]))
            texts_add_once(features, "reads-restored");
}

static void add_return_address(GPtrArray **features, const struct row *row, const struct arch *arch)
{
    const struct arch_register *holder = arch_register_by_number(arch, row->return_register);
    enum rule_form form = rule_form(&row->return_address);

    add_feature(features, "return-address", rule_form_name(form));
    if (is_a_rule(&row->return_address))
        add_feature(features, "depends-on", rule_form_name(form));
    add_register_rule(features, row, &row->return_address, arch);
    if (row->kind == TABLES_DWARF && (!holder || holder->dwarf != arch->return_address_column))
        texts_add(features, "other-return-column");
}

/* libdw gives its default as a rule, and in some ABIs every function saves SP. */
static bool is_usual_for_sp(const struct rule *rule, const struct arch *arch)
{
    if (rule_form(rule) == FORM_OFFSET)
        return arch->default_row.sp_needs_rule;
    return rule_form(rule) == FORM_VAL_OFFSET && rule->offset == arch->default_row.sp_from_cfa;
}

/*
 * libdw cannot always tell an undefined register from one without a rule, so the FDE's opcodes say. SFrame
 * and frame records leave all callee-saved registers undefined but the frame pointer.
 */
static bool leaves_register_undefined(const struct row *row, const GPtrArray *features)
{
    return row->return_address.kind != RULE_UNDEFINED &&
           (row->kind & (TABLES_SFRAME | TABLES_FRAME_POINTER) ||
            texts_contain(features, "opcode:DW_CFA_undefined"));
}

void row_features_add(const struct row *row, const struct arch *arch, GPtrArray **features)
{
    if (row->kind != TABLES_DWARF)
        add_feature(features, "table", table_kind_name(row->kind));
    if (leaves_register_undefined(row, *features))
        add_feature(features, "rule", rule_form_name(FORM_UNDEFINED));
    if (row->is_signal_frame)
        texts_add(features, "signal-row");
    if (row->cfa.operation_count)
        texts_add(features, "cfa-expression");
    add_operations(features, &row->cfa, arch);
    add_return_address(features, row, arch);
    for (uint64_t left = row_needed_registers(row, arch); left; left &= left - 1) {
        const struct arch_register *needed = arch_register_by_number(arch, __builtin_ctzll(left));

        add_feature(features, "needs", needed->name);
        add_feature(features, "needs",
                    needed->role == ROLE_FRAME_POINTER  ? "frame-pointer"
                    : needed->role == ROLE_CALLEE_SAVED ? "callee-saved"
                                                        : "scratch");
    }
    for (size_t i = 0; i < arch->register_count; i++) {
        const struct arch_register *entry = &arch->registers[i];
        const struct rule *rule = &row->registers[entry->number];

        if (entry->role == ROLE_PROGRAM_COUNTER || !is_a_rule(rule) ||
            (entry->role == ROLE_STACK_POINTER && is_usual_for_sp(rule, arch)))
            continue;
        add_register_rule(features, row, rule, arch);
        /* A signal frame restores every register, so there this says nothing. */
        if (entry->role == ROLE_STACK_POINTER && !row->is_signal_frame)
            texts_add(features, "sp-rule");
        if (entry->role == ROLE_FRAME_POINTER)
            texts_add(features, "frame-pointer-rule");
    }
}
