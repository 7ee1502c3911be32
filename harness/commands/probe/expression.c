#include "harness/commands/probe/expression.h"

#include <elfutils/known-dwarf.h>

#include "harness/commands/probe/entry_value.h"

#define STACK_SIZE 64
#define MAX_OPERATIONS 10000

/* The state of one evaluation. `budget` is shared with those that it starts. */
struct machine {
    const struct probe_context *context;
    struct probe_expression expression;
    size_t next;
    struct probe_term stack[STACK_SIZE];
    size_t height;
    bool has_converted; /* so the stack's entries may have types of their own, which it does not keep */
    unsigned depth;
    unsigned *budget;
    GError **error;
};

static bool evaluate_nested(const struct machine *outer, const struct probe_context *context,
                            const struct probe_expression *expression, struct probe_term *result);

static const char *operation_name(unsigned atom)
{
    switch (atom) {
#define DWARF_ONE_KNOWN_DW_OP(name, code) \
    case code:                            \
        return #code;
        DWARF_ALL_KNOWN_DW_OP
#undef DWARF_ONE_KNOWN_DW_OP
    default:
        return "an unknown operation";
    }
}

static bool fail_as_damaged(const struct machine *machine)
{
    return probe_fail(machine->error, PROBE_NOT_EXPRESSIBLE,
                      "its DWARF expression is damaged, or never ends");
}

static bool fail_as_computed(const struct machine *machine, unsigned atom)
{
    return probe_fail(machine->error, PROBE_NOT_EXPRESSIBLE, "it is computed with %s, which %s",
                      operation_name(atom),
                      machine->context->sample ? "unwindiff does not evaluate" : "the fetch syntax lacks");
}

static bool push(struct machine *machine, struct probe_term term)
{
    if (machine->height == STACK_SIZE)
        return fail_as_damaged(machine);
    term.addend = arch_word(machine->context->program->arch, term.addend);
    machine->stack[machine->height++] = term;
    return true;
}

static bool push_plus(struct machine *machine, struct probe_term term, uint64_t addend)
{
    term.addend += addend;
    return push(machine, term);
}

static bool pop(struct machine *machine, struct probe_term *term)
{
    if (machine->height == 0)
        return fail_as_damaged(machine);
    *term = machine->stack[--machine->height];
    return true;
}

static bool pick(struct machine *machine, uint64_t index)
{
    if (index >= machine->height)
        return fail_as_damaged(machine);
    return push(machine, machine->stack[machine->height - 1 - index]);
}

/* Moves the top of the stack below the next `count` entries. */
static bool sink(struct machine *machine, size_t count)
{
    if (count >= machine->height)
        return fail_as_damaged(machine);

    struct probe_term *bottom = &machine->stack[machine->height - 1 - count];
    struct probe_term top = bottom[count];

    memmove(bottom + 1, bottom, count * sizeof *bottom);
    *bottom = top;
    return true;
}

static int64_t signed_word(const struct machine *machine, uint64_t value)
{
    return machine->context->program->arch->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static bool compute(const struct machine *machine, unsigned atom, uint64_t left, uint64_t right,
                    uint64_t *result)
{
    int64_t signed_left = signed_word(machine, left);
    int64_t signed_right = signed_word(machine, right);

    if ((atom == DW_OP_div || atom == DW_OP_mod) && right == 0)
        return probe_fail(machine->error, PROBE_NOT_EXPRESSIBLE, "its DWARF expression divides by zero");
    /* clang-format off */
    switch (atom) {
    case DW_OP_and: *result = left & right; break;
    case DW_OP_or:  *result = left | right; break;
    case DW_OP_xor: *result = left ^ right; break;
    case DW_OP_mul: *result = left * right; break;
    case DW_OP_div: *result = signed_right == -1 ? -left : (uint64_t)(signed_left / signed_right); break;
    case DW_OP_mod: *result = left % right; break;
    case DW_OP_shl: *result = right < 64 ? left << right : 0; break;
    case DW_OP_shr: *result = right < 64 ? left >> right : 0; break;
    case DW_OP_shra: *result = signed_left >> MIN(right, 63); break;
    case DW_OP_eq:  *result = left == right; break;
    case DW_OP_ne:  *result = left != right; break;
    case DW_OP_lt:  *result = signed_left < signed_right; break;
    case DW_OP_le:  *result = signed_left <= signed_right; break;
    case DW_OP_gt:  *result = signed_left > signed_right; break;
    case DW_OP_ge:  *result = signed_left >= signed_right; break;
    default: return fail_as_computed(machine, atom);
    }
    /* clang-format on */
    return true;
}

static bool depends_on_lost_type(const struct machine *machine, unsigned atom)
{
    return machine->has_converted && (atom == DW_OP_div || atom == DW_OP_mod || atom == DW_OP_shr ||
                                      atom == DW_OP_shra || (atom >= DW_OP_eq && atom <= DW_OP_ne));
}

static bool apply_binary(struct machine *machine, unsigned atom)
{
    struct probe_term left, right;
    uint64_t result;

    if (!pop(machine, &right) || !pop(machine, &left))
        return false;
    if ((atom == DW_OP_plus || atom == DW_OP_minus) && probe_is_constant(&right))
        return push_plus(machine, left, atom == DW_OP_plus ? right.addend : -right.addend);
    if (atom == DW_OP_plus && probe_is_constant(&left))
        return push_plus(machine, right, left.addend);
    if (!probe_is_constant(&left) || !probe_is_constant(&right) || depends_on_lost_type(machine, atom))
        return fail_as_computed(machine, atom);
    return compute(machine, atom, left.addend, right.addend, &result) &&
           push(machine, probe_constant(result));
}

static bool pop_constant(struct machine *machine, unsigned atom, uint64_t *value)
{
    struct probe_term term;

    if (!pop(machine, &term))
        return false;
    *value = term.addend;
    return probe_is_constant(&term) || fail_as_computed(machine, atom);
}

static bool apply_unary(struct machine *machine, unsigned atom)
{
    uint64_t value;

    if (!pop_constant(machine, atom, &value))
        return false;
    if (atom == DW_OP_not)
        value = ~value;
    else if (atom == DW_OP_neg || signed_word(machine, value) < 0)
        value = -value;
    return push(machine, probe_constant(value));
}

/*
 * Casts between integers of a word or less. A narrow result must not go on into arithmetic, which would wrap.
 */
static bool convert(struct machine *machine, const Dwarf_Op *operation)
{
    uint64_t word_size = machine->context->program->arch->word_size;
    uint64_t size = word_size;
    uint64_t encoding = DW_ATE_signed;
    uint64_t value;
    Dwarf_Die type;

    if (operation->number != 0 &&
        !(machine->expression.attribute.cu &&
          dwarf_getlocation_die(&machine->expression.attribute, operation, &type) == 0 &&
          probe_die_number(&type, DW_AT_byte_size, &size) &&
          probe_die_number(&type, DW_AT_encoding, &encoding)))
        return fail_as_damaged(machine);

    unsigned next = machine->next < machine->expression.count ? operation[1].atom : DW_OP_stack_value;
    bool may_be_narrow = next == DW_OP_stack_value || next == operation->atom;

    if ((encoding != DW_ATE_signed && encoding != DW_ATE_unsigned) || size == 0 || size > word_size ||
        (size < word_size && !may_be_narrow))
        return fail_as_computed(machine, operation->atom);
    machine->has_converted = true;
    return pop_constant(machine, operation->atom, &value) &&
           push(machine,
                probe_constant(encoding == DW_ATE_signed ? (uint64_t)probe_sign_extend(value, 8 * size)
                                                         : probe_low_bits(value, 8 * size)));
}

static bool branch(struct machine *machine, const Dwarf_Op *operation)
{
    const unsigned operation_size = 3;
    uint64_t target = operation->offset + operation_size + (int16_t)operation->number;
    uint64_t condition = 1;

    if (operation->atom == DW_OP_bra && !pop_constant(machine, operation->atom, &condition))
        return false;
    if (!condition)
        return true;
    machine->next = 0;
    while (machine->next < machine->expression.count &&
           machine->expression.operations[machine->next].offset < target)
        machine->next++;
    return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    struct probe_term term;

    return probe_register(machine->context, number, &term, machine->error) &&
           push_plus(machine, term, offset);
}

static bool load(struct machine *machine, uint64_t size)
{
    struct probe_term term;

    if (size > sizeof(uint64_t))
        return fail_as_damaged(machine);
    return pop(machine, &term) && probe_load(machine->context, &term, size, machine->error) &&
           push(machine, term);
}

static bool push_indexed_address(struct machine *machine, const Dwarf_Op *operation)
{
    Dwarf_Attribute entry;
    Dwarf_Addr address;

    if (!machine->expression.attribute.cu ||
        dwarf_getlocation_attr(&machine->expression.attribute, operation, &entry) != 0 ||
        dwarf_formaddr(&entry, &address) != 0)
        return fail_as_damaged(machine);
    return push(machine, probe_relocate(machine->context, address));
}

static bool push_frame_base(struct machine *machine, uint64_t offset)
{
    Dwarf_Die subprogram = machine->context->subprogram;
    Dwarf_Attribute attribute;
    struct probe_expression base;
    struct probe_term term;

    if (!dwarf_attr(&subprogram, DW_AT_frame_base, &attribute))
        return probe_fail(machine->error, PROBE_NOT_EXPRESSIBLE, "its function has no frame base");
    return probe_expression_select(machine->context, &attribute, &base, machine->error) &&
           evaluate_nested(machine, machine->context, &base, &term) && push_plus(machine, term, offset);
}

static bool push_cfa(struct machine *machine)
{
    const struct probe_program *program = machine->context->program;
    const struct row *row = tables_row_at(program->tables, TABLES_DWARF, machine->context->address);

    if (!row || row->cfa.kind != RULE_VALUE || row->cfa.base == BASE_CFA)
        return probe_fail(
            machine->error, PROBE_NOT_EXPRESSIBLE,
            "it is placed from the CFA, and neither .eh_frame nor .debug_frame gives that here");
    if (!row->cfa.operation_count)
        return push_register(machine, arch_dwarf_of_number(program->arch, row->cfa.base), row->cfa.offset);

    g_autofree Dwarf_Op *operations = g_new(Dwarf_Op, row->cfa.operation_count);
    struct probe_expression rule = {.operations = operations, .count = row->cfa.operation_count};
    struct probe_term term;

    for (size_t i = 0; i < rule.count; i++) {
        const struct operation *each = &row->cfa.operations[i];

        operations[i] = (Dwarf_Op){each->code, each->first, each->second, each->place};
    }
    return evaluate_nested(machine, machine->context, &rule, &term) && push(machine, term);
}

/* GCC may give the register a type that is wider than it is, and convert the value back at once. */
static bool names_register(const struct machine *machine, const struct probe_expression *inner,
                           uint64_t *number)
{
    unsigned atom = inner->count == 1 ? inner->operations->atom : DW_OP_nop;
    unsigned next = machine->next < machine->expression.count
                        ? machine->expression.operations[machine->next].atom
                        : DW_OP_nop;

    if ((atom != DW_OP_regval_type && atom != DW_OP_GNU_regval_type) ||
        (next != DW_OP_convert && next != DW_OP_GNU_convert))
        return probe_expression_is_register(inner, number);
    *number = inner->operations->number;
    return true;
}

static bool push_entry_value(struct machine *machine, const Dwarf_Op *operation)
{
    struct probe_expression inner = {0};
    struct probe_expression passed;
    struct probe_context caller;
    struct probe_term term;
    uint64_t number;

    if (!machine->expression.attribute.cu ||
        dwarf_getlocation_attr(&machine->expression.attribute, operation, &inner.attribute) != 0 ||
        dwarf_getlocation(&inner.attribute, &inner.operations, &inner.count) != 0)
        return fail_as_damaged(machine);
    if (names_register(machine, &inner, &number) &&
        probe_entry_value(machine->context, number, &caller, &passed) &&
        evaluate_nested(machine, &caller, &passed, &term))
        return push(machine, term);
    g_clear_error(machine->error);
    return probe_fail(machine->error, PROBE_OPTIMISED_OUT,
                      "it was passed to the function, and has since been overwritten");
}

static bool execute(struct machine *machine, const Dwarf_Op *operation)
{
    struct probe_term term;

    /* clang-format off */
    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31: return push(machine, probe_constant(operation->atom - DW_OP_lit0));
    case DW_OP_const1u ... DW_OP_consts: return push(machine, probe_constant(operation->number));
    case DW_OP_addr: return push(machine, probe_relocate(machine->context, operation->number));
    case DW_OP_addrx: case DW_OP_GNU_addr_index: return push_indexed_address(machine, operation);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, operation->atom - DW_OP_breg0, operation->number);
    case DW_OP_bregx: return push_register(machine, operation->number, operation->number2);
    case DW_OP_fbreg: return push_frame_base(machine, operation->number);
    case DW_OP_call_frame_cfa: return push_cfa(machine);
    case DW_OP_entry_value: case DW_OP_GNU_entry_value: return push_entry_value(machine, operation);
    case DW_OP_deref: return load(machine, machine->context->program->arch->word_size);
    case DW_OP_deref_size: return load(machine, operation->number);
    case DW_OP_dup: return pick(machine, 0);
    case DW_OP_over: return pick(machine, 1);
    case DW_OP_pick: return pick(machine, operation->number);
    case DW_OP_drop: return pop(machine, &term);
    case DW_OP_swap: return sink(machine, 1);
    case DW_OP_rot: return sink(machine, 2);
    case DW_OP_plus_uconst: return pop(machine, &term) && push_plus(machine, term, operation->number);
    case DW_OP_abs: case DW_OP_neg: case DW_OP_not: return apply_unary(machine, operation->atom);
    case DW_OP_and ... DW_OP_mul: case DW_OP_or: case DW_OP_plus:
    case DW_OP_shl ... DW_OP_xor: case DW_OP_eq ... DW_OP_ne: return apply_binary(machine, operation->atom);
    case DW_OP_convert: case DW_OP_GNU_convert: return convert(machine, operation);
    case DW_OP_bra: case DW_OP_skip: return branch(machine, operation);
    case DW_OP_nop: case DW_OP_stack_value: case DW_OP_GNU_uninit: return true;
    case DW_OP_GNU_parameter_ref:
        return probe_fail(machine->error, PROBE_OPTIMISED_OUT, "the function's callers no longer pass it");
    default: return fail_as_computed(machine, operation->atom);
    }
    /* clang-format on */
}

static bool evaluate_nested(const struct machine *outer, const struct probe_context *context,
                            const struct probe_expression *expression, struct probe_term *result)
{
    uint64_t number;

    if (probe_expression_is_register(expression, &number))
        return probe_register(context, number, result, outer->error);
    if (outer->depth > PROBE_MAX_NESTING)
        return fail_as_damaged(outer);

    struct machine machine = {.context = context,
                              .expression = *expression,
                              .depth = outer->depth + 1,
                              .budget = outer->budget,
                              .error = outer->error};

    while (machine.next < expression->count) {
        if (*machine.budget == 0)
            return fail_as_damaged(&machine);
        --*machine.budget;
        if (!execute(&machine, &expression->operations[machine.next++]))
            return false;
    }
    return pop(&machine, result);
}

bool probe_evaluate(const struct probe_context *context, const struct probe_expression *expression,
                    struct probe_term *result, GError **error)
{
    unsigned budget = MAX_OPERATIONS;

    return evaluate_nested(&(struct machine){.budget = &budget, .error = error}, context, expression, result);
}

bool probe_expression_is_register(const struct probe_expression *expression, uint64_t *number)
{
    if (expression->count != 1)
        return false;

    const Dwarf_Op *operation = expression->operations;

    *number = operation->atom == DW_OP_regx ? operation->number : (uint64_t)operation->atom - DW_OP_reg0;
    return operation->atom == DW_OP_regx || (operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31);
}

bool probe_expression_select(const struct probe_context *context, const Dwarf_Attribute *attribute,
                             struct probe_expression *expression, GError **error)
{
    expression->attribute = *attribute;

    int found = dwarf_getlocation_addr(&expression->attribute, context->address, &expression->operations,
                                       &expression->count, 1);

    if (found < 0)
        return probe_fail(error, PROBE_NOT_EXPRESSIBLE, "libdw cannot read its location: %s",
                          dwarf_errmsg(-1));
    if (found == 0 || expression->count == 0)
        return probe_fail(error, PROBE_OPTIMISED_OUT, "it has no location at this address");
    return true;
}
