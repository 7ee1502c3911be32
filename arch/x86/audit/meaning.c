#include "arch/x86/audit/meaning.h"

#include <Zydis/Zydis.h>

enum {
    ENCODED_AX,
    ENCODED_CX,
    ENCODED_SP = 4,
    ENCODED_BP,
    ENCODED_R11 = 11
};

struct reading {
    const struct x86_mode *mode;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    struct meaning *meaning;
    unsigned sp;
};

/* Our number of the general register that holds this one, or UNTRACKED. */
static unsigned number_of(const struct reading *reading, ZydisRegister name)
{
    if (name == ZYDIS_REGISTER_NONE)
        return NO_REGISTER;
    if (name > ZYDIS_REGISTER_R15)
        return UNTRACKED;
    if (name >= ZYDIS_REGISTER_AX)
        return reading->mode->numbers[(name - ZYDIS_REGISTER_AX) % 16];
    return reading->mode->numbers[name - (name >= ZYDIS_REGISTER_AH ? ZYDIS_REGISTER_AH : ZYDIS_REGISTER_AL)];
}

/* NO_REGISTER unless the operand is a general register's lowest part, and has at least `least` bits. */
static unsigned register_of(const struct reading *reading, const ZydisDecodedOperand *operand, unsigned least)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || operand->size < least ||
        (operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH))
        return NO_REGISTER;

    unsigned number = number_of(reading, operand->reg.value);

    return number == UNTRACKED ? NO_REGISTER : number;
}

static bool is_word(const struct reading *reading, const ZydisDecodedOperand *operand)
{
    return operand->size == 8 * reading->mode->word_size;
}

static struct effect *add_access(struct reading *reading, enum effect_kind kind, unsigned target,
                                 const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    struct effect *effect =
        add_effect(reading->meaning, kind, target, number_of(reading, memory->base), memory->disp.value);

    effect->size = operand->size / 8;
    effect->index = number_of(reading, memory->index);
    effect->shift = memory->scale ? __builtin_ctz(memory->scale) : 0;
    if (memory->base == ZYDIS_REGISTER_RIP) {
        effect->base = OWN_ADDRESS;
        effect->offset += reading->instruction.length;
    }
    if (reading->instruction.address_width != 8 * reading->mode->word_size ||
        (kind != EFFECT_SUM &&
         (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS)))
        effect->base = UNTRACKED;
    return effect;
}

/* Returns a register that holds the operand's value from now on. */
static unsigned fetch(struct reading *reading, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return number_of(reading, operand->reg.value);
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        add_access(reading, EFFECT_LOAD, TEMPORARY, operand);
    else
        add_effect(reading->meaning, EFFECT_SUM, TEMPORARY, NO_REGISTER, operand->imm.value.s);
    return TEMPORARY;
}

/* A result of 32 bits clears the upper half. */
static bool finish_in(struct reading *reading, unsigned target)
{
    if (!is_word(reading, &reading->operands[0]))
        add_extension(reading->meaning, target, target, 4, false);
    return true;
}

static bool read_move(struct reading *reading, bool is_signed)
{
    const ZydisDecodedOperand *to = &reading->operands[0], *from = &reading->operands[1];
    unsigned target = register_of(reading, to, 32), source = register_of(reading, from, 8);

    if (to->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        add_access(reading, EFFECT_STORE, source, to);
        return true;
    }
    if (target == NO_REGISTER || (from->type == ZYDIS_OPERAND_TYPE_REGISTER && source == NO_REGISTER))
        return false;
    if (from->type == ZYDIS_OPERAND_TYPE_MEMORY)
        add_access(reading, EFFECT_LOAD, target, from)->is_signed = is_signed;
    else if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        add_effect(reading->meaning, EFFECT_SUM, target, NO_REGISTER,
                   is_word(reading, to) ? from->imm.value.s : (uint32_t)from->imm.value.u);
    else if (is_word(reading, from))
        add_effect(reading->meaning, EFFECT_SUM, target, source, 0);
    else
        add_extension(reading->meaning, target, source, from->size / 8, is_signed);
    return !is_signed || finish_in(reading, target);
}

static bool read_arithmetic(struct reading *reading)
{
    const ZydisDecodedOperand *from = &reading->operands[1];
    ZydisMnemonic mnemonic = reading->instruction.mnemonic;
    struct meaning *meaning = reading->meaning;
    unsigned target = register_of(reading, &reading->operands[0], 32);
    bool is_number = from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE, subtracts = mnemonic == ZYDIS_MNEMONIC_SUB;

    if (target == NO_REGISTER)
        return false;
    if (mnemonic == ZYDIS_MNEMONIC_LEA)
        add_access(reading, EFFECT_SUM, target, from);
    else if ((subtracts || mnemonic == ZYDIS_MNEMONIC_XOR) && register_of(reading, from, 32) == target)
        add_effect(meaning, EFFECT_SUM, target, NO_REGISTER, 0);
    else if ((subtracts || mnemonic == ZYDIS_MNEMONIC_ADD) && is_number)
        add_effect(meaning, EFFECT_SUM, target, target, subtracts ? -from->imm.value.s : from->imm.value.s);
    else if (subtracts || mnemonic == ZYDIS_MNEMONIC_ADD)
        add_indexed_sum(meaning, target, target, fetch(reading, from), 0, subtracts);
    else if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC)
        add_effect(meaning, EFFECT_SUM, target, target, mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1);
    else if (mnemonic == ZYDIS_MNEMONIC_AND && is_number)
        add_effect(meaning, EFFECT_MASK, target, target, from->imm.value.s);
    else if (mnemonic == ZYDIS_MNEMONIC_SHL && is_number)
        add_indexed_sum(meaning, target, NO_REGISTER, target, from->imm.value.u % reading->operands[0].size,
                        false);
    else
        return false;
    return finish_in(reading, target);
}

static bool read_comparison(struct reading *reading)
{
    const ZydisDecodedOperand *right = &reading->operands[1];
    unsigned left = register_of(reading, &reading->operands[0], 8), other = register_of(reading, right, 8);

    if (left != NO_REGISTER && right->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        add_effect(reading->meaning, EFFECT_COMPARE, NO_REGISTER, left,
                   right->imm.value.u & (UINT64_MAX >> (64 - reading->operands[0].size)));
    else if (left != NO_REGISTER && other != NO_REGISTER)
        add_effect(reading->meaning, EFFECT_COMPARE, NO_REGISTER, left, 0)->index = other;
    return true;
}

static bool read_exchange(struct reading *reading)
{
    const ZydisDecodedOperand *first = &reading->operands[0];
    unsigned second = register_of(reading, &reading->operands[1], 32);

    if (!is_word(reading, first) || second == NO_REGISTER)
        return false;
    if (first->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        add_access(reading, EFFECT_LOAD, TEMPORARY, first);
        add_access(reading, EFFECT_STORE, second, first);
    } else {
        add_effect(reading->meaning, EFFECT_SUM, TEMPORARY, fetch(reading, first), 0);
        add_effect(reading->meaning, EFFECT_SUM, fetch(reading, first), second, 0);
    }
    add_effect(reading->meaning, EFFECT_SUM, second, TEMPORARY, 0);
    return true;
}

static bool add_push(struct reading *reading, unsigned source)
{
    int size = reading->instruction.operand_width / 8;

    add_effect(reading->meaning, EFFECT_STORE, source, reading->sp, -size)->size = size;
    add_effect(reading->meaning, EFFECT_SUM, reading->sp, reading->sp, -size);
    return true;
}

/* Into TEMPORARY. */
static bool add_pop(struct reading *reading)
{
    int size = reading->instruction.operand_width / 8;

    add_effect(reading->meaning, EFFECT_LOAD, TEMPORARY, reading->sp, 0)->size = size;
    add_effect(reading->meaning, EFFECT_SUM, reading->sp, reading->sp, size);
    return true;
}

static bool read_pop(struct reading *reading)
{
    const ZydisDecodedOperand *to = &reading->operands[0];

    add_pop(reading);
    if (to->type == ZYDIS_OPERAND_TYPE_MEMORY)
        add_access(reading, EFFECT_STORE, TEMPORARY, to);
    else if (number_of(reading, to->reg.value) != UNTRACKED)
        add_effect(reading->meaning, EFFECT_SUM, number_of(reading, to->reg.value), TEMPORARY, 0);
    return true;
}

/* Returns false for an instruction that has no description of its own. */
static bool read_data_flow(struct reading *reading)
{
    unsigned frame_pointer = reading->mode->numbers[ENCODED_BP];

    switch (reading->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
        return read_move(reading, false);
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        return read_move(reading, true);
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_SHL:
        return read_arithmetic(reading);
    case ZYDIS_MNEMONIC_CMP:
        return read_comparison(reading);
    case ZYDIS_MNEMONIC_XCHG:
        return read_exchange(reading);
    case ZYDIS_MNEMONIC_PUSH:
        return add_push(reading, fetch(reading, &reading->operands[0]));
    case ZYDIS_MNEMONIC_PUSHF:
    case ZYDIS_MNEMONIC_PUSHFD:
    case ZYDIS_MNEMONIC_PUSHFQ:
        return add_push(reading, NO_REGISTER);
    case ZYDIS_MNEMONIC_POP:
        return read_pop(reading);
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFD:
    case ZYDIS_MNEMONIC_POPFQ:
        return add_pop(reading);
    case ZYDIS_MNEMONIC_LEAVE:
        add_effect(reading->meaning, EFFECT_SUM, reading->sp, frame_pointer, 0);
        add_pop(reading);
        add_effect(reading->meaning, EFFECT_SUM, frame_pointer, TEMPORARY, 0);
        return true;
    default:
        return false;
    }
}

/* A barrier such as `lock or $0, (%rsp)` writes back what it has read. */
static bool changes_nothing(const struct reading *reading)
{
    ZydisMnemonic mnemonic = reading->instruction.mnemonic;
    const ZydisDecodedOperand *to = &reading->operands[0], *from = &reading->operands[1];

    if (mnemonic != ZYDIS_MNEMONIC_OR && mnemonic != ZYDIS_MNEMONIC_ADD && mnemonic != ZYDIS_MNEMONIC_SHL)
        return false;
    return to->type == ZYDIS_OPERAND_TYPE_MEMORY && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
           from->imm.value.u == 0;
}

/* Zydis lists every operand that an instruction reads or writes, named or not. */
static void read_operands(struct reading *reading)
{
    struct meaning *meaning = reading->meaning;

    for (size_t i = 0; i < reading->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &reading->operands[i];
        bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        bool is_read = operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE);
        bool is_register = operand->type == ZYDIS_OPERAND_TYPE_REGISTER;
        uint64_t bit = is_register ? register_bit(number_of(reading, operand->reg.value)) : 0;

        if (bit) {
            meaning->written |= is_written ? bit : 0;
            meaning->is_narrow |= is_written && operand->size == 32 && !is_word(reading, operand);
            meaning->read |= is_read || operand->size < 32 ? bit : 0;
            /* What moves SP without naming it, and has no description above, is not understood. */
            if (is_written && bit == register_bit(reading->sp) &&
                operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
                meaning->control = CONTROL_UNKNOWN;
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY ||
                   (is_register && operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN)) {
            meaning->reads_elsewhere |= is_read;
            meaning->writes_elsewhere |= is_written;
            if (!is_register && is_written && meaning->effect_count < MAX_EFFECTS)
                add_access(reading, EFFECT_STORE, NO_REGISTER, operand);
        }
    }
}

static enum condition condition_of(ZydisMnemonic mnemonic)
{
    static const ZydisMnemonic branches[] = {
        [IF_EQUAL] = ZYDIS_MNEMONIC_JZ,   [IF_NOT_EQUAL] = ZYDIS_MNEMONIC_JNZ,
        [IF_BELOW] = ZYDIS_MNEMONIC_JB,   [IF_NOT_BELOW] = ZYDIS_MNEMONIC_JNB,
        [IF_ABOVE] = ZYDIS_MNEMONIC_JNBE, [IF_NOT_ABOVE] = ZYDIS_MNEMONIC_JBE,
    };

    for (enum condition each = IF_EQUAL; each <= IF_NOT_ABOVE; each++)
        if (branches[each] == mnemonic)
            return each;
    return IF_OTHER;
}

static void read_transfer(struct reading *reading, enum control control)
{
    const ZydisDecodedOperand *to = &reading->operands[0];
    struct meaning *meaning = reading->meaning;

    meaning->control =
        reading->instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ? CONTROL_UNKNOWN : control;
    if (control == CONTROL_RETURN) {
        add_pop(reading);
        meaning->through = TEMPORARY;
        meaning->pops = to->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? to->imm.value.u : 0;
    } else if (to->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        meaning->destination = reading->instruction.length + to->imm.value.s;
    } else if (meaning->control != CONTROL_UNKNOWN) {
        meaning->through = fetch(reading, to);
    }
}

/* Returns false for an instruction after which the next one simply follows. */
static bool read_control(struct reading *reading)
{
    struct meaning *meaning = reading->meaning;
    ZydisMnemonic mnemonic = reading->instruction.mnemonic;
    const uint8_t *numbers = reading->mode->numbers;

    switch (mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        read_transfer(reading, CONTROL_JUMP);
        return true;
    case ZYDIS_MNEMONIC_CALL:
        read_transfer(reading, CONTROL_CALL);
        return true;
    case ZYDIS_MNEMONIC_RET:
        read_transfer(reading, CONTROL_RETURN);
        return true;
    case ZYDIS_MNEMONIC_SYSCALL:
        meaning->written = register_bit(numbers[ENCODED_CX]) | register_bit(numbers[ENCODED_R11]);
        /* fall through */
    case ZYDIS_MNEMONIC_INT:
        meaning->control = CONTROL_SYSTEM_CALL;
        return true;
    case ZYDIS_MNEMONIC_INT3:
        meaning->control = CONTROL_BREAKPOINT;
        meaning->is_padding = true;
        return true;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        meaning->control = CONTROL_TRAP;
        return true;
    default:
        break;
    }
    /* xend and xabort count as branches, but outside a transaction the next instruction follows. */
    if (reading->instruction.meta.category != ZYDIS_CATEGORY_COND_BR || mnemonic == ZYDIS_MNEMONIC_XEND)
        return false;
    read_operands(reading);
    read_transfer(reading, CONTROL_BRANCH);
    meaning->condition = condition_of(mnemonic);
    return true;
}

/* gas fills 32-bit code with moves of a register to itself, and linkers fill gaps with zeros. */
static bool is_padding(const struct reading *reading, const uint8_t *code)
{
    const struct effect *effect = reading->meaning->effects;

    if (reading->instruction.length == 2 && !code[0] && !code[1])
        return true;
    return reading->meaning->effect_count == 1 && effect->kind == EFFECT_SUM && !effect->offset &&
           effect->base == effect->target && effect->index == NO_REGISTER;
}

static bool decode(const struct x86_mode *mode, const uint8_t *code, size_t size, struct reading *reading)
{
    bool is_long = mode->word_size == 8;
    ZydisDecoderContext context;
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, is_long ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     is_long ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    reading->operands[0].type = reading->operands[1].type = ZYDIS_OPERAND_TYPE_UNUSED;
    return ZYAN_SUCCESS(
               ZydisDecoderDecodeInstruction(&decoder, &context, code, size, &reading->instruction)) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &reading->instruction,
                                                   reading->operands, reading->instruction.operand_count));
}

void x86_decode(const struct x86_mode *mode, const uint8_t *code, size_t size, struct meaning *meaning)
{
    struct reading reading; /* large, and filled in by Zydis */

    reading.mode = mode;
    reading.meaning = meaning;
    reading.sp = mode->numbers[ENCODED_SP];
    if (!decode(mode, code, size, &reading)) {
        meaning->control = CONTROL_UNKNOWN;
        meaning->is_padding = code[0] == 0;
        return;
    }

    const ZydisAccessedFlags *flags = reading.instruction.cpu_flags;

    meaning->size = reading.instruction.length;
    meaning->changes_flags = flags && (flags->modified | flags->set_0 | flags->set_1 | flags->undefined);
    meaning->is_padding = reading.instruction.mnemonic == ZYDIS_MNEMONIC_NOP;
    if (meaning->is_padding || read_control(&reading) || changes_nothing(&reading))
        return;
    if (!read_data_flow(&reading))
        read_operands(&reading);
    meaning->is_padding = is_padding(&reading, code);
}

void x86_print(const struct x86_mode *mode, const uint8_t *code, size_t size, uint64_t address, char *text,
               size_t room)
{
    struct reading reading;
    ZydisFormatter formatter;

    if (!decode(mode, code, size, &reading))
        return;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS, ZYDIS_SIGNEDNESS_AUTO);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED);
    ZydisFormatterFormatInstruction(&formatter, &reading.instruction, reading.operands,
                                    reading.instruction.operand_count_visible, text, room, address, NULL);
}
