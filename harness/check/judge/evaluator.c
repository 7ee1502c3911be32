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

static uint64_t compute_binary(struct machine *machine, unsigned code, uint64_t left, uint64_t right)
{
    int64_t signed_left = as_signed(machine, left), signed_right = as_signed(machine, right);

    if (right == 0 && (code == DW_OP_div || code == DW_OP_mod)) {
        malformed(machine);
        return 0;
    }
    switch (code) {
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
static bool run_push(struct machine *machine, const struct operation *operation)
{
    const struct evaluation *evaluation = machine->evaluation;
    unsigned code = operation->code;
    uint64_t number, addend;

    if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
        push(machine, code - DW_OP_lit0);
    else if (code >= DW_OP_const1u && code <= DW_OP_consts)
        push(machine, operation->first);
    else if (operation_reads_register(operation, evaluation->arch, &number, &addend))
        push_value(machine, evaluation->read_register(evaluation->data, number), addend);
    else if (code == DW_OP_call_frame_cfa)
        push_value(machine, evaluation->cfa, 0);
    else if (code == DW_OP_addr)
        push(machine, operation->first + evaluation->bias);
    else if (code == DW_OP_dup || code == DW_OP_over || code == DW_OP_pick)
        push(machine, peek(machine, code == DW_OP_pick ? operation->first : code == DW_OP_over));
    else
        return false;
    return true;
}

static void run(struct machine *machine, const struct operation *operation)
{
    if (run_push(machine, operation))
        return;
    switch (operation->code) {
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
        load(machine, operation->first);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + operation->first);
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

        push(machine, compute_binary(machine, operation->code, left, right));
    }
    }
}

/* The index of a branch's target. libdw gives the CFA that it pushes first the offset -1. */
static size_t branch_target(struct machine *machine, const struct rule *rule, const struct operation *branch)
{
    int64_t target = branch->place + 3 + (int16_t)branch->first;

    for (size_t i = 0; i < rule->operation_count; i++)
        if (target >= 0 && rule->operations[i].place == target)
            return i;
    if (target < rule->operations[rule->operation_count - 1].place)
        malformed(machine);
    return rule->operation_count;
}

struct value evaluate(const struct evaluation *evaluation, const struct rule *rule)
{
    struct machine machine;
    size_t next = 0;

    if (!rule->operation_count && rule->base == BASE_CFA && !evaluation->cfa.lost)
        return held(arch_word(evaluation->arch, evaluation->cfa.bits + rule->offset));
    machine.evaluation = evaluation;
    machine.fault = held(0);
    machine.depth = 0;
    if (!rule->operation_count)
        push_value(&machine,
                   rule->base == BASE_CFA ? evaluation->cfa
                                          : evaluation->read_register(evaluation->data, rule->base),
                   rule->offset);
    for (unsigned steps = 0; next < rule->operation_count && !machine.fault.lost; steps++) {
        const struct operation *operation = &rule->operations[next++];

        if (steps > MAX_OPERATIONS)
            malformed(&machine);
        else if (operation->code != DW_OP_skip && operation->code != DW_OP_bra)
            run(&machine, operation);
        else if (operation->code == DW_OP_skip || pop(&machine))
            next = branch_target(&machine, rule, operation);
    }

    uint64_t top = pop(&machine);

    return machine.fault.lost ? machine.fault : held(top);
}
