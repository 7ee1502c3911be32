/*
 * Encodings are from the ARMv7-A Architecture Reference Manual, chapter A6. An `it` is read as a branch over
 * its block, so that the block's instructions need no condition.
 */
#include "arch/arm/effects.h"

/* An entry of a jump table leads no further than this. */
#define JUMP_TABLE_REACH 0x10000

static uint32_t halfword(const uint8_t *code)
{
    return load_unsigned(code, 2, false);
}

static unsigned size_of(const uint8_t *code)
{
    return halfword(code) < 0xe800 ? 2 : 4;
}

static void branch(struct instruction_effect *effect, enum instruction_flow flow, int64_t halfwords)
{
    effect->flow = flow;
    effect->displacement = 4 + 2 * halfwords;
}

static void transfer_word(struct instruction_effect *effect, uint32_t half, unsigned target, unsigned base,
                          unsigned words)
{
    arm_transfer(effect, (struct transfer){base, 4 * words, .is_load = field(half, 11, 1), .count = 1,
                                           .registers = {target}});
}

static bool is_table_entry(int32_t entry)
{
    return entry % 2 && entry > -JUMP_TABLE_REACH && entry < JUMP_TABLE_REACH;
}

/* GCC puts a table of distances after the `bx` of a large switch. Any case will do to find a way out. */
static void read_register_jump(const uint8_t *code, uint64_t address, struct instruction_effect *effect)
{
    unsigned number = field(halfword(code), 3, 4), to_table = address & 2 ? 2 : 4;
    int32_t entry = (int32_t)load_unsigned(code + to_table, 4, false);

    if (number == PC) { /* to the ARM code at the next word */
        effect->flow = FLOW_JUMP;
        effect->displacement = 4 - 1;
    } else if (number != LR && is_table_entry(entry) &&
               is_table_entry((int32_t)load_unsigned(code + to_table + 4, 4, false))) {
        effect->flow = FLOW_JUMP;
        effect->displacement = (int64_t)to_table + entry - 1;
    } else {
        arm_jump_to_register(effect, number);
    }
}

static void read_special(const uint8_t *code, uint64_t address, struct instruction_effect *effect)
{
    uint32_t half = halfword(code);
    unsigned target = field(half, 7, 1) << 3 | field(half, 0, 3);

    switch (field(half, 8, 3)) {
    case 4: /* add */
        arm_clobber(effect, target);
        effect->flow = target == PC ? FLOW_DEAD_END : FLOW_NEXT;
        break;
    case 5: /* cmp */
        break;
    case 6: /* mov */
        arm_add(effect, target, field(half, 3, 4), 0);
        break;
    case 7:
        if (field(half, 7, 1))
            effect->flow = FLOW_CALL;
        else
            read_register_jump(code, address, effect);
        break;
    default:
        if (!IS_ONE_OF(field(half, 6, 4), 8, 10, 11)) /* tst, cmp, cmn */
            arm_clobber(effect, field(half, 0, 3));
    }
}

static void read_if_then(const uint8_t *code, struct instruction_effect *effect)
{
    effect->flow = FLOW_BRANCH;
    effect->displacement = 2;
    for (int left = 4 - __builtin_ctz(code[0] & 15); left > 0; left--)
        effect->displacement += size_of(code + effect->displacement);
}

static void read_miscellaneous(const uint8_t *code, struct instruction_effect *effect)
{
    uint32_t half = halfword(code), list = field(half, 0, 8);
    unsigned kind = field(half, 8, 4);

    if (kind == 0)
        arm_add(effect, SP, SP, (field(half, 7, 1) ? -4 : 4) * (int64_t)field(half, 0, 7));
    else if ((kind & 5) == 1) /* cbz, cbnz */
        branch(effect, FLOW_BRANCH, field(half, 9, 1) << 5 | field(half, 3, 5));
    else if (kind == 2 || kind == 10) /* extensions and reversals */
        arm_clobber(effect, field(half, 0, 3));
    else if (kind >> 1 == 2) /* push */
        arm_read_multiple(0x092d0000 | (kind & 1) << LR | list, effect);
    else if (kind >> 1 == 6) /* pop */
        arm_read_multiple(0x08bd0000 | (kind & 1) << PC | list, effect);
    else if (kind == 14) /* bkpt */
        effect->flow = FLOW_DEAD_END;
    else if (kind == 15 && field(half, 0, 4))
        read_if_then(code, effect);
}

static void read_narrow(const uint8_t *code, uint64_t address, struct instruction_effect *effect)
{
    uint32_t half = halfword(code);
    unsigned low = field(half, 0, 3), middle = field(half, 3, 3), high = field(half, 8, 3);
    int64_t byte = field(half, 0, 8), small = field(half, 6, 3);

    switch (half >> 11) {
    case 0x00 ... 0x03:
        if (half >> 10 == 7 || half >> 6 == 0) /* adds and subs with a constant; movs */
            arm_add(effect, low, middle, field(half, 9, 1) ? -small : small);
        else
            arm_clobber(effect, low);
        break;
    case 0x04: /* movs */
    case 0x09: /* ldr from the pc */
    case 0x14: /* adr */
        arm_clobber(effect, high);
        break;
    case 0x06 ... 0x07:
        arm_add(effect, high, high, field(half, 11, 1) ? -byte : byte);
        break;
    case 0x08:
        read_special(code, address, effect);
        break;
    case 0x0a ... 0x0b: /* with an offset in a register */
    case 0x0f:          /* ldrb */
    case 0x11:          /* ldrh */
        if (half >> 12 != 5 || field(half, 9, 3) >= 3)
            arm_clobber(effect, low);
        break;
    case 0x0c ... 0x0d:
        transfer_word(effect, half, low, middle, field(half, 6, 5));
        break;
    case 0x12 ... 0x13:
        transfer_word(effect, half, high, SP, byte);
        break;
    case 0x15:
        arm_add(effect, high, SP, 4 * byte);
        break;
    case 0x16 ... 0x17:
        read_miscellaneous(code, effect);
        break;
    case 0x18 ... 0x19: /* stm, ldm */
        arm_read_multiple(0x08a00000 | field(half, 11, 1) << 20 | high << 16 | byte, effect);
        break;
    case 0x1a ... 0x1b:
        if (half >> 8 == 0xdf) /* svc */
            arm_clobber(effect, 0);
        else
            branch(effect, half >> 8 == 0xde ? FLOW_DEAD_END : FLOW_BRANCH, signed_field(half, 0, 8));
        break;
    case 0x1c:
        branch(effect, FLOW_JUMP, signed_field(half, 0, 11));
        break;
    default: /* cmp, strb, strh */
        break;
    }
}

static void read_pair_or_exclusive(const uint8_t *code, uint32_t word, struct instruction_effect *effect)
{
    int64_t offset = 4 * field(word, 0, 8);
    struct transfer transfer = {
        .base = field(word, 16, 4),
        .offset = field(word, 23, 1) ? offset : -offset,
        .is_load = field(word, 20, 1),
        .is_post_indexed = !field(word, 24, 1),
        .writes_back = field(word, 21, 1),
        .count = 2,
        .registers = {field(word, 12, 4), field(word, 8, 4)},
    };

    if (!transfer.is_post_indexed || transfer.writes_back) {
        arm_transfer(effect, transfer);
    } else if ((word & 0xfff0ffe0) == 0xe8d0f000) { /* tbb, tbh: the first case will do */
        branch(effect, transfer.base == PC ? FLOW_JUMP : FLOW_DEAD_END,
               field(word, 4, 1) ? halfword(code + 4) : code[4]);
    } else if (transfer.is_load) {
        arm_clobber(effect, transfer.registers[0]);
        arm_clobber(effect, transfer.registers[1]);
    } else {
        arm_clobber(effect, field(word, field(word, 23, 1) ? 0 : 8, 4));
    }
}

static int64_t expand_immediate(uint32_t bits)
{
    static const uint32_t repeats[] = {1, 0x00010001, 0x01000100, 0x01010101};
    uint32_t byte = 0x80 | field(bits, 0, 7), rotation = bits >> 7;

    if (bits >> 10 == 0)
        return (int32_t)(field(bits, 0, 8) * repeats[bits >> 8]);
    return (int32_t)(byte << (32 - rotation));
}

static void read_immediate_arithmetic(uint32_t word, struct instruction_effect *effect)
{
    unsigned target = field(word, 8, 4), base = field(word, 16, 4);
    uint32_t bits = field(word, 26, 1) << 11 | field(word, 12, 3) << 8 | field(word, 0, 8);
    unsigned operation = field(word, 21, 5);

    if (target == PC) /* a comparison */
        return;
    if (operation == 0x08 || operation == 0x0d) /* add, sub */
        arm_add(effect, target, base, operation == 0x08 ? expand_immediate(bits) : -expand_immediate(bits));
    else if (operation == 0x10 || operation == 0x15) /* addw, subw */
        arm_add(effect, target, base, operation == 0x10 ? (int64_t)bits : -(int64_t)bits);
    else
        arm_clobber(effect, target);
}

static void read_wide_branch(uint32_t word, uint64_t address, struct instruction_effect *effect)
{
    unsigned sign = field(word, 26, 1), first = field(word, 13, 1), second = field(word, 11, 1);
    bool is_call = field(word, 14, 1), stays_thumb = field(word, 12, 1);

    if (is_call || stays_thumb) {
        uint32_t high = sign << 2 | (~(first ^ sign) & 1) << 1 | (~(second ^ sign) & 1);

        branch(effect, is_call ? FLOW_CALL : FLOW_JUMP,
               signed_field(high << 21 | field(word, 16, 10) << 11 | field(word, 0, 11), 0, 24));
        effect->displacement -= stays_thumb ? 0 : (int64_t)(address & 3);
    } else if (field(word, 23, 3) != 7) {
        uint32_t high = sign << 2 | second << 1 | first;

        branch(effect, FLOW_BRANCH,
               signed_field(high << 17 | field(word, 16, 6) << 11 | field(word, 0, 11), 0, 20));
    } else if (sign) { /* udf */
        effect->flow = FLOW_DEAD_END;
    } else if (field(word, 21, 2) == 3) { /* mrs */
        arm_clobber(effect, field(word, 8, 4));
    }
}

static void read_wide_transfer(uint32_t word, struct instruction_effect *effect)
{
    struct transfer transfer = {
        .base = field(word, 16, 4),
        .offset = field(word, 0, 12),
        .is_load = field(word, 20, 1),
        .count = 1,
        .registers = {field(word, 12, 4)},
        .is_narrow = field(word, 21, 2) != 2,
    };

    if (field(word, 24, 1) && !transfer.is_load) { /* vld1 and its kin */
        if (field(word, 0, 4) != PC)
            arm_clobber(effect, transfer.base);
        return;
    }
    if (!field(word, 23, 1) && transfer.base != PC) {
        if (!field(word, 11, 1)) { /* the offset is in a register */
            if (transfer.is_load && !transfer.is_narrow && transfer.registers[0] == PC)
                effect->flow = FLOW_DEAD_END;
            transfer.is_narrow = true;
        } else {
            transfer.offset = field(word, 9, 1) ? (int64_t)field(word, 0, 8) : -(int64_t)field(word, 0, 8);
            transfer.is_post_indexed = !field(word, 10, 1);
            transfer.writes_back = field(word, 8, 1);
        }
    }
    arm_transfer(effect, transfer);
}

static void read_wide(const uint8_t *code, uint64_t address, struct instruction_effect *effect)
{
    uint32_t word = halfword(code) << 16 | halfword(code + 2);
    unsigned top = word >> 24;

    if (top >> 1 == 0xe8 >> 1 && !field(word, 22, 1)) {
        arm_read_multiple(word, effect);
    } else if (top >> 1 == 0xe8 >> 1) {
        read_pair_or_exclusive(code, word, effect);
    } else if ((word & 0xffeff0f0) == 0xea4f0000) { /* mov */
        arm_add(effect, field(word, 8, 4), field(word, 0, 4), 0);
    } else if ((top & 0xec) == 0xec) {
        arm_read_coprocessor(word, effect);
    } else if (top >> 3 == 0xf0 >> 3 && field(word, 15, 1)) {
        read_wide_branch(word, address, effect);
    } else if (top >> 3 == 0xf0 >> 3) {
        read_immediate_arithmetic(word, effect);
    } else if (top >> 1 == 0xf8 >> 1) {
        read_wide_transfer(word, effect);
    } else {
        arm_clobber(effect, field(word, 8, 4));
        if (word >> 23 == 0xfb8 >> 3) /* long multiplications */
            arm_clobber(effect, field(word, 12, 4));
    }
}

void arm_read_thumb(const uint8_t *code, uint64_t address, struct instruction_effect *effect)
{
    effect->size = size_of(code);
    if (effect->size == 2)
        read_narrow(code, address, effect);
    else
        read_wide(code, address, effect);
}
