#include "harness/audit/expression.h"

#include <dwarf.h>

#define MAX_DEPTH 32
#define MAX_OPERATIONS 256

struct machine {
    const struct rule_setting *setting;
    size_t depth;
    struct term stack[MAX_DEPTH + 1];
};

struct term register_term(const struct rule_setting *setting, uint64_t number)
{
    const struct arch *arch = setting->binary->arch;

    if (number == arch_pc(arch))
        return constant_term(setting->address);
    if (arch_register_by_number(arch, number))
        return setting->state->registers[number];
    if (arch->extra_count && number == arch_number_of_dwarf(arch, arch->extras[0].dwarf))
        return (struct term){.extent = 1};
    return doubtful_term(0);
}

/* DWARF 5, section 2.5.1.4. */
static bool combine_numbers(const struct arch *arch, unsigned code, int64_t left, int64_t right,
                            uint64_t *result)
{
    uint64_t first = arch_word(arch, left), second = arch_word(arch, right);
    const bool comparisons[] = {left == right, left >= right, left > right,
                                left <= right, left < right,  left != right};

    if (code >= DW_OP_eq && code <= DW_OP_ne)
        *result = comparisons[code - DW_OP_eq];
    else if (code == DW_OP_or || code == DW_OP_xor)
        *result = code == DW_OP_or ? first | second : first ^ second;
    else if (code == DW_OP_mul)
        *result = first * second;
    else if ((code == DW_OP_shl || code == DW_OP_shr || code == DW_OP_shra) && second < 64)
        *result = code == DW_OP_shl   ? first << second
                  : code == DW_OP_shr ? first >> second
                                      : (uint64_t)(left >> second);
    else if ((code == DW_OP_div || code == DW_OP_mod) && right > 0)
        *result = code == DW_OP_div ? (uint64_t)(left / right) : first % second;
    else
        return false;
    return true;
}

/* A product keeps the name of its factor, as the index of an address does. */
static struct term combine(const struct binary *binary, unsigned code, struct term left, struct term right)
{
    uint64_t number;

    if (code == DW_OP_plus || code == DW_OP_minus)
        return term_sum(binary, left, right, 0, code == DW_OP_minus, 0);
    if (code == DW_OP_and && term_is_number(left) && term_is_number(right))
        return constant_term(left.offset & right.offset);
    if (term_is_number(left) && term_is_number(right) &&
        combine_numbers(binary->arch, code, left.offset, right.offset, &number))
        return term_plus(binary, constant_term(0), number);
    if (code != DW_OP_mul || left.kind != TERM_CONSTANT || right.kind != TERM_CONSTANT ||
        left.extent + right.extent != 1)
        return doubtful_term(0);

    struct term factor = left.extent ? right : left, vector = left.extent ? left : right;

    if (factor.extent || vector.offset || factor.offset > MAX_EXTENT || factor.offset < -MAX_EXTENT)
        return doubtful_term(0);
    return (struct term){.extent = factor.offset};
}

/* Returns false unless the operation only pushes a value. */
static bool operand_of(const struct machine *machine, const struct operation *operation, struct term *term)
{
    const struct binary *binary = machine->setting->binary;
    unsigned code = operation->code;
    size_t below = code == DW_OP_pick ? operation->first : code == DW_OP_over;
    uint64_t number, addend;

    if (operation_reads_register(operation, binary->arch, &number, &addend))
        *term = term_plus(binary, register_term(machine->setting, number), addend);
    else if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
        *term = constant_term(code - DW_OP_lit0);
    else if (code >= DW_OP_const1u && code <= DW_OP_consts)
        *term = term_plus(binary, constant_term(0), operation->first);
    else if (code == DW_OP_call_frame_cfa)
        *term = machine->setting->cfa;
    else if ((code == DW_OP_dup || code == DW_OP_over || code == DW_OP_pick) && below < machine->depth)
        *term = machine->stack[machine->depth - 1 - below];
    else
        return false;
    return true;
}

/* "base, index, 8, mul, plus" is one sum, as it is in an instruction's address. Returns the operations it
 * takes. */
static size_t scale_and_add(struct machine *machine, const struct operation *operations, size_t left)
{
    struct term *top = &machine->stack[machine->depth - 1];

    if (left < 2 || machine->depth < 3 || operations[0].code != DW_OP_mul ||
        operations[1].code != DW_OP_plus || !term_is_number(*top) || top->offset <= 0 ||
        top->offset & (top->offset - 1))
        return 0;
    top[-2] = term_sum(machine->setting->binary, top[-2], top[-1], __builtin_ctzll(top->offset), false, 0);
    machine->depth -= 2;
    return 2;
}

/* Returns the number of operations that it has carried out, or 0 for one that it cannot follow. */
static size_t operate(struct machine *machine, const struct operation *operation, size_t left)
{
    const struct binary *binary = machine->setting->binary;
    struct term term;

    if (operation->code == DW_OP_nop)
        return 1;
    if (operand_of(machine, operation, &term)) {
        machine->stack[machine->depth++] = term;
        return machine->depth <= MAX_DEPTH;
    }
    if (!machine->depth)
        return 0;

    struct term *top = &machine->stack[machine->depth - 1];
    size_t count = scale_and_add(machine, operation, left);

    if (count)
        return count;
    if (operation->code == DW_OP_deref || operation->code == DW_OP_deref_size) {
        term = state_load(binary, machine->setting->state, *top, binary->arch->word_size, false, 0);
        *top = operation->code == DW_OP_deref || operation->first == binary->arch->word_size
                   ? term
                   : doubtful_term(0);
    } else if (operation->code == DW_OP_plus_uconst) {
        *top = term_plus(binary, *top, operation->first);
    } else if (operation->code == DW_OP_drop) {
        machine->depth--;
    } else if (machine->depth < 2) {
        return 0;
    } else if (operation->code == DW_OP_swap) {
        term = *top;
        *top = top[-1];
        top[-1] = term;
    } else {
        top[-1] = combine(binary, operation->code, top[-1], *top);
        machine->depth--;
        return !top[-1].is_doubtful;
    }
    return 1;
}

struct term rule_term(const struct rule_setting *setting, const struct rule *rule)
{
    if (!rule->operation_count)
        return term_plus(setting->binary,
                         rule->base == BASE_CFA ? setting->cfa : register_term(setting, rule->base),
                         rule->offset);

    struct machine machine = {.setting = setting};

    for (size_t done = 0, count; done < rule->operation_count; done += count) {
        count = done < MAX_OPERATIONS
                    ? operate(&machine, &rule->operations[done], rule->operation_count - done)
                    : 0;
        if (!count)
            return doubtful_term(0);
    }
    /* An index has no name, and what a file's own data holds is not looked up. */
    return machine.depth && machine.stack[machine.depth - 1].kind <= TERM_COMPUTED
               ? machine.stack[machine.depth - 1]
               : doubtful_term(0);
}
