#include "unwinders/builtin/expression.h"

#include "unwinders/builtin/dwarf_constants.h"

#define MAX_DEPTH 256

struct evaluation {
    struct cursor *code;
    const struct expression_context *context;
    size_t start; /* the offset of the first operation */
    bool lacks_value;
    size_t depth;
    uint64_t stack[MAX_DEPTH];
};

/* Values are as wide as an address, so on a 32-bit target they wrap and take their sign at bit 31. */
static int64_t as_signed(const struct evaluation *evaluation, uint64_t value)
{
    return evaluation->context->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static void push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->depth == MAX_DEPTH)
        cursor_fail(evaluation->code, "an expression's stack overflows");
    else
        evaluation->stack[evaluation->depth++] =
            evaluation->context->word_size == 4 ? (uint32_t)value : value;
}

static uint64_t peek(struct evaluation *evaluation, size_t index)
{
    if (index >= evaluation->depth)
        return cursor_fail(evaluation->code, "an expression's stack underflows");
    return evaluation->stack[evaluation->depth - 1 - index];
}

static uint64_t pop(struct evaluation *evaluation)
{
    uint64_t value = peek(evaluation, 0);

    if (evaluation->depth)
        evaluation->depth--;
    return value;
}

/* Moves the top entry down, so that it is the `count`th. */
static void sink_top(struct evaluation *evaluation, size_t count)
{
    uint64_t top = peek(evaluation, 0);

    peek(evaluation, count - 1);
    if (!cursor_ok(evaluation->code))
        return;

    uint64_t *lowest = &evaluation->stack[evaluation->depth - count];

    memmove(lowest + 1, lowest, (count - 1) * sizeof *lowest);
    *lowest = top;
}

static void push_register(struct evaluation *evaluation, uint64_t number, bool has_offset)
{
    const struct expression_context *context = evaluation->context;
    int64_t offset = has_offset ? cursor_sleb128(evaluation->code) : 0;
    uint64_t value = 0;

    evaluation->lacks_value = !context->read_register(context->owner, number, &value);
    push(evaluation, value + offset);
}

static void dereference(struct evaluation *evaluation, unsigned size, bool has_address_space)
{
    const struct expression_context *context = evaluation->context;
    uint64_t address = pop(evaluation);
    uint64_t value = 0;

    if (has_address_space)
        pop(evaluation); /* a Linux process has only one */
    if (size == 0 || size > context->word_size)
        cursor_fail(evaluation->code, "an expression reads a value of an impossible size");
    if (cursor_ok(evaluation->code))
        evaluation->lacks_value = !context->read_memory(context->owner, address, size, &value);
    push(evaluation, value);
}

static void branch(struct evaluation *evaluation, bool is_taken)
{
    struct cursor *code = evaluation->code;
    int64_t distance = cursor_signed(code, 2);
    int64_t behind = cursor_offset(code) - evaluation->start;

    if (!is_taken)
        return;
    if (distance < -behind || distance > (int64_t)cursor_left(code))
        cursor_fail(code, "a branch leaves its expression");
    else
        cursor_seek(code, cursor_offset(code) + distance);
}

static uint64_t divide(struct evaluation *evaluation, uint8_t opcode, uint64_t left, uint64_t right)
{
    if (right == 0)
        return cursor_fail(evaluation->code, "an expression divides by zero");
    if (opcode == DW_OP_mod)
        return left % right;
    if (as_signed(evaluation, right) == -1) /* the lowest number divided by this would trap */
        return -left;
    return as_signed(evaluation, left) / as_signed(evaluation, right);
}

static uint64_t combine(struct evaluation *evaluation, uint8_t opcode, uint64_t left, uint64_t right)
{
    int64_t signed_left = as_signed(evaluation, left), signed_right = as_signed(evaluation, right);

    switch (opcode) {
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
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return signed_left >> (right < 64 ? right : 63);
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_ge:
        return signed_left >= signed_right;
    case DW_OP_gt:
        return signed_left > signed_right;
    case DW_OP_le:
        return signed_left <= signed_right;
    case DW_OP_lt:
        return signed_left < signed_right;
    default:
        return divide(evaluation, opcode, left, right);
    }
}

static bool run_arithmetic(struct evaluation *evaluation, uint8_t opcode)
{
    if (opcode < DW_OP_abs || opcode > DW_OP_ne)
        return false;

    uint64_t top = pop(evaluation);

    switch (opcode) {
    case DW_OP_abs:
        push(evaluation, as_signed(evaluation, top) < 0 ? -top : top);
        break;
    case DW_OP_neg:
        push(evaluation, -top);
        break;
    case DW_OP_not:
        push(evaluation, ~top);
        break;
    case DW_OP_plus_uconst:
        push(evaluation, top + cursor_uleb128(evaluation->code));
        break;
    case DW_OP_bra:
        branch(evaluation, top != 0);
        break;
    default:
        push(evaluation, combine(evaluation, opcode, pop(evaluation), top));
    }
    return true;
}

/* The operations that push a value and pop none. */
static bool run_source(struct evaluation *evaluation, uint8_t opcode)
{
    const struct expression_context *context = evaluation->context;
    struct cursor *code = evaluation->code;

    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(evaluation, opcode - DW_OP_lit0);
        return true;
    case DW_OP_const1u ... DW_OP_const8s: {
        unsigned size = 1u << (opcode - DW_OP_const1u) / 2;
        bool is_signed = (opcode - DW_OP_const1u) % 2;

        push(evaluation, is_signed ? (uint64_t)cursor_signed(code, size) : cursor_unsigned(code, size));
        return true;
    }
    case DW_OP_constu:
        push(evaluation, cursor_uleb128(code));
        return true;
    case DW_OP_consts:
        push(evaluation, cursor_sleb128(code));
        return true;
    case DW_OP_addr:
        push(evaluation, cursor_unsigned(code, context->word_size) + context->bias);
        return true;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(evaluation, opcode - DW_OP_breg0, true);
        return true;
    case DW_OP_reg0 ... DW_OP_reg31: /* DWARF calls these locations, but libgcc reads them as values */
        push_register(evaluation, opcode - DW_OP_reg0, false);
        return true;
    case DW_OP_bregx:
    case DW_OP_regx:
        push_register(evaluation, cursor_uleb128(code), opcode == DW_OP_bregx);
        return true;
    case DW_OP_call_frame_cfa: /* DWARF forbids it in CFI, yet in a register's rule it has one meaning */
        if (context->cfa)
            push(evaluation, *context->cfa);
        return context->cfa;
    default:
        return false;
    }
}

static void run_operation(struct evaluation *evaluation, uint8_t opcode)
{
    struct cursor *code = evaluation->code;

    switch (opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_dup:
        push(evaluation, peek(evaluation, 0));
        break;
    case DW_OP_over:
        push(evaluation, peek(evaluation, 1));
        break;
    case DW_OP_pick:
        push(evaluation, peek(evaluation, cursor_u8(code)));
        break;
    case DW_OP_drop:
        pop(evaluation);
        break;
    case DW_OP_swap:
        sink_top(evaluation, 2);
        break;
    case DW_OP_rot:
        sink_top(evaluation, 3);
        break;
    case DW_OP_deref:
    case DW_OP_xderef:
        dereference(evaluation, evaluation->context->word_size, opcode == DW_OP_xderef);
        break;
    case DW_OP_deref_size:
    case DW_OP_xderef_size:
        dereference(evaluation, cursor_u8(code), opcode == DW_OP_xderef_size);
        break;
    case DW_OP_skip:
        branch(evaluation, true);
        break;
    default:
        if (!run_source(evaluation, opcode) && !run_arithmetic(evaluation, opcode))
            cursor_fail(code, "an expression has an operation that is unknown, or not allowed in CFI");
    }
}

bool expression_evaluate(struct cursor *code, const struct expression_context *context, uint64_t *result)
{
    struct evaluation evaluation; /* its stack is not zeroed */

    evaluation.code = code;
    evaluation.context = context;
    evaluation.start = cursor_offset(code);
    evaluation.lacks_value = false;
    evaluation.depth = 0;
    if (context->cfa)
        push(&evaluation, *context->cfa);
    for (size_t count = 0; cursor_left(code); count++) {
        if (count == MAX_EXPRESSION_OPERATIONS)
            return cursor_fail(code, "an expression runs for more than 10,000 operations");
        if (*context->budget == 0)
            return cursor_fail(code, "the expressions of one stack run for too long");
        --*context->budget;
        run_operation(&evaluation, cursor_u8(code));
        if (evaluation.lacks_value)
            return false;
    }
    *result = pop(&evaluation);
    return cursor_ok(code);
}
