#include "harness/check/judge/evaluator.h"

#include <dwarf.h>

#define MAX_OPERATIONS 10000
#define MAX_DEPTH 256

struct machine {
    const struct evaluation *evaluation;
    struct value fault; /* lost, once something has gone wrong */
    size_t depth;
    uint64_t stack[MAX_DEPTH];
};

static void stop_with(struct machine *machine, struct value fault)
{
    if (!machine->fault.lost)
        machine->fault = fault;
}

static void malformed(struct machine *machine)
{
    stop_with(machine, lost(CAUSE_BAD_CFI, machine->evaluation->frame));
}

static void push(struct machine *machine, uint64_t bits)
{
    if (machine->depth == MAX_DEPTH)
        malformed(machine);
    else
        machine->stack[machine->depth++] = arch_word(machine->evaluation->arch, bits);
}

static void push_value(struct machine *machine, struct value value, uint64_t addend)
{
    if (value.lost)
        stop_with(machine, value);
    push(machine, value.bits + addend);
}

static uint64_t peek(struct machine *machine, uint64_t below_top)
{
    if (below_top < machine->depth)
        return machine->stack[machine->depth - 1 - below_top];
    malformed(machine);
    return 0;
}

static uint64_t pop(struct machine *machine)
{
    uint64_t top = peek(machine, 0);

    machine->depth -= machine->depth > 0;
    return top;
}

static int64_t as_signed(const struct machine *machine, uint64_t bits)
{
    return machine->evaluation->arch->word_size == 4 ? (int32_t)bits : (int64_t)bits;
}

static uint64_t compute_binary(struct machine *machine, unsigned atom, uint64_t left, uint64_t right)
{
    int64_t signed_left = as_signed(machine, left), signed_right = as_signed(machine, right);

    if (right == 0 && (atom == DW_OP_div || atom == DW_OP_mod)) {
        malformed(machine);
        return 0;
    }
    switch (atom) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        return signed_right == -1 ? -left : (uint64_t)(signed_left / signed_right);
    case DW_OP_mod:
        return left % right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return signed_left >> MIN(right, 63);
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return signed_left < signed_right;
    case DW_OP_le:
        return signed_left <= signed_right;
    case DW_OP_gt:
        return signed_left > signed_right;
    case DW_OP_ge:
        return signed_left >= signed_right;
    default:
        malformed(machine);
        return 0;
    }
}

/* Moves the top entry down, below the `count` - 1 entries under it. */
static void sink_top(struct machine *machine, size_t count)
{
    if (machine->depth < count) {
        malformed(machine);
        return;
    }

    uint64_t *first = machine->stack + machine->depth - count;
    uint64_t top = first[count - 1];

    memmove(first + 1, first, (count - 1) * sizeof *first);
    *first = top;
}

static void load(struct machine *machine, uint64_t size)
{
    const struct evaluation *evaluation = machine->evaluation;
    uint64_t address = pop(machine);

    if (size == 0 || size > evaluation->arch->word_size)
        malformed(machine);
    if (!machine->fault.lost)
        push_value(machine, evaluation->read_memory(evaluation->data, address, size), 0);
}

/* Returns false if the operation is not one that only adds an entry. */
static bool run_push(struct machine *machine, const Dwarf_Op *operation)
{
    const struct evaluation *evaluation = machine->evaluation;
    unsigned atom = operation->atom;

    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        push(machine, atom - DW_OP_lit0);
    else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        push(machine, operation->number);
    else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        push_value(machine, evaluation->read_register(evaluation->data, atom - DW_OP_breg0),
                   operation->number);
    else if (atom == DW_OP_bregx)
        push_value(machine, evaluation->read_register(evaluation->data, operation->number),
                   operation->number2);
    else if (atom == DW_OP_call_frame_cfa)
        push_value(machine, evaluation->cfa, 0);
    else if (atom == DW_OP_addr)
        push(machine, operation->number + evaluation->bias);
    else if (atom == DW_OP_dup || atom == DW_OP_over || atom == DW_OP_pick)
        push(machine, peek(machine, atom == DW_OP_pick ? operation->number : atom == DW_OP_over));
    else
        return false;
    return true;
}

static void run(struct machine *machine, const Dwarf_Op *operation)
{
    if (run_push(machine, operation))
        return;
    switch (operation->atom) {
    case DW_OP_nop:
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
        sink_top(machine, 2);
        break;
    case DW_OP_rot:
        sink_top(machine, 3);
        break;
    case DW_OP_deref:
        load(machine, machine->evaluation->arch->word_size);
        break;
    case DW_OP_deref_size:
        load(machine, operation->number);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + operation->number);
        break;
    case DW_OP_neg:
        push(machine, -pop(machine));
        break;
    case DW_OP_not:
        push(machine, ~pop(machine));
        break;
    case DW_OP_abs: {
        uint64_t top = pop(machine);

        push(machine, as_signed(machine, top) < 0 ? -top : top);
        break;
    }
    default: {
        uint64_t right = pop(machine);
        uint64_t left = pop(machine);

        push(machine, compute_binary(machine, operation->atom, left, right));
    }
    }
}

/* The index of a branch's target. libdw gives the CFA that it pushes first the offset -1. */
static size_t branch_target(struct machine *machine, const struct rule *rule, const Dwarf_Op *branch)
{
    int64_t target = (int64_t)branch->offset + 3 + (int16_t)branch->number;

    for (size_t i = 0; i < rule->count; i++)
        if (target >= 0 && (int64_t)rule->operations[i].offset == target)
            return i;
    if (target < (int64_t)rule->operations[rule->count - 1].offset)
        malformed(machine);
    return rule->count;
}

struct value evaluate(const struct evaluation *evaluation, const struct rule *rule)
{
    struct machine machine;
    size_t next = 0;

    machine.evaluation = evaluation;
    machine.fault = held(0);
    machine.depth = 0;
    for (unsigned steps = 0; next < rule->count && !machine.fault.lost; steps++) {
        const Dwarf_Op *operation = &rule->operations[next++];

        if (steps > MAX_OPERATIONS)
            malformed(&machine);
        else if (operation->atom != DW_OP_skip && operation->atom != DW_OP_bra)
            run(&machine, operation);
        else if (operation->atom == DW_OP_skip || pop(&machine))
            next = branch_target(&machine, rule, operation);
    }

    uint64_t top = pop(&machine);

    return machine.fault.lost ? machine.fault : held(top);
}
