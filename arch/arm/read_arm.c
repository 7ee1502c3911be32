/* Encodings are from the ARMv7-A Architecture Reference Manual, chapter A5. */
#include "arch/arm/effects.h"

#define ALWAYS 14
#define UNCONDITIONAL_SPACE 15

enum operation {
    SUBTRACT = 2,
    ADD = 4,
    MOVE = 13
};

static struct transfer transfer_of(uint32_t word, unsigned magnitude)
{
    return (struct transfer){
        .base = field(word, 16, 4),
        .offset = field(word, 23, 1) ? (int64_t)magnitude : -(int64_t)magnitude,
        .is_load = field(word, 20, 1),
        .is_post_indexed = !field(word, 24, 1),
        .writes_back = !field(word, 24, 1) || field(word, 21, 1),
        .count = 1,
        .registers = {field(word, 12, 4), field(word, 12, 4) | 1},
    };
}

/* Its offset is in a register. */
static void note_indexed(struct transfer transfer, struct instruction_effect *effect)
{
    for (unsigned i = 0; transfer.is_load && i < transfer.count; i++)
        arm_clobber(effect, transfer.registers[i]);
    if (transfer.writes_back)
        arm_clobber(effect, transfer.base);
    if (transfer.is_load && transfer.registers[0] == PC)
        effect->flow = FLOW_DEAD_END;
}

static void read_multiplication_or_rare_transfer(uint32_t word, struct instruction_effect *effect)
{
    unsigned kind = field(word, 5, 2), target = field(word, 12, 4);
    struct transfer transfer = transfer_of(word, field(word, 8, 4) << 4 | field(word, 0, 4));

    if (kind == 0) { /* multiplications, and the exclusive loads and stores */
        bool is_exclusive = field(word, 24, 1);

        if (is_exclusive || field(word, 22, 2))
            arm_clobber(effect, target);
        if (!is_exclusive || field(word, 20, 3) == 3)
            arm_clobber(effect, is_exclusive ? target + 1 : transfer.base);
        return;
    }
    transfer.is_narrow = transfer.is_load || kind == 1;
    if (!transfer.is_narrow) { /* ldrd, strd */
        transfer.is_load = kind == 2;
        transfer.count = 2;
    }
    if (field(word, 22, 1))
        arm_transfer(effect, transfer);
    else
        note_indexed(transfer, effect);
}

/* What has the encoding of a comparison that sets no flags. */
static void read_miscellaneous(uint32_t word, struct instruction_effect *effect)
{
    if ((word & 0x0ffffff0) == 0x012fff10)
        arm_jump_to_register(effect, field(word, 0, 4));
    else if ((word & 0x0ffffff0) == 0x012fff30)
        effect->flow = FLOW_CALL;
    else if ((word & 0x0ff000f0) == 0x01200070)
        effect->flow = FLOW_DEAD_END;
    else if ((word & 0x02000080) == 0x80) /* multiplications of halfwords */
        arm_clobber(effect, field(word, 16, 4));
    if (effect->flow == FLOW_NEXT)
        arm_clobber(effect, field(word, 12, 4));
}

static void read_arithmetic(uint32_t word, struct instruction_effect *effect)
{
    unsigned operation = field(word, 21, 4), target = field(word, 12, 4), rotation = 2 * field(word, 8, 4);
    uint32_t byte = field(word, 0, 8);
    int64_t immediate = (int32_t)(byte >> rotation | byte << (-rotation & 31));
    bool is_immediate = field(word, 25, 1);

    if (operation >> 2 == 2) {
        if (!field(word, 20, 1))
            read_miscellaneous(word, effect);
    } else if (is_immediate && (operation == ADD || operation == SUBTRACT)) {
        arm_add(effect, target, field(word, 16, 4), operation == ADD ? immediate : -immediate);
    } else if (!is_immediate && operation == MOVE && field(word, 4, 8) == 0) {
        arm_add(effect, target, field(word, 0, 4), 0);
    } else if (target == PC) {
        effect->flow = FLOW_DEAD_END;
    } else {
        arm_clobber(effect, target);
    }
}

static void read_transfer_or_media(uint32_t word, struct instruction_effect *effect)
{
    struct transfer transfer = transfer_of(word, field(word, 0, 12));

    transfer.is_narrow = field(word, 22, 1);
    if (!field(word, 25, 1)) {
        arm_transfer(effect, transfer);
    } else if (!field(word, 4, 1)) {
        note_indexed(transfer, effect);
    } else if ((word & 0x0ff000f0) == 0x07f000f0) { /* udf */
        effect->flow = FLOW_DEAD_END;
    } else {
        arm_clobber(effect, field(word, 12, 4));
        if (field(word, 23, 2) == 2 || field(word, 20, 5) == 0x18) /* multiplications, divisions, usad8 */
            arm_clobber(effect, transfer.base);
    }
}

static void read_unconditional(uint32_t word, struct instruction_effect *effect)
{
    if (field(word, 25, 3) == 5) { /* blx */
        effect->flow = FLOW_CALL;
        effect->displacement = 8 + 4 * signed_field(word, 0, 24) + 2 * field(word, 24, 1) + 1;
    } else if ((word & 0x0f100000) == 0x04000000 && field(word, 0, 4) != PC) { /* vld1 and its kin */
        arm_clobber(effect, field(word, 16, 4));
    }
}

static bool changes_sp(const struct instruction_effect *effect)
{
    for (size_t i = 0; i < effect->move_count; i++)
        if (effect->moves[i].kind != MOVE_STORE && effect->moves[i].target == SP)
            return true;
    return effect->clobbered & register_bit(SP);
}

/*
 * The flags are not known. Most instructions can be taken to run, since the ABI holds on every path. A part
 * of an epilogue cannot, or the path would go on to a second one. It is passed over with all that shares its
 * condition.
 */
static void settle_condition(const uint8_t *code, struct instruction_effect *effect)
{
    unsigned distance = 4;

    if (effect->flow == FLOW_JUMP) {
        effect->flow = FLOW_BRANCH;
    } else if (effect->flow == FLOW_DEAD_END || effect->flow == FLOW_INDIRECT_JUMP) {
        effect_make_blank(effect);
    } else if (effect->flow == FLOW_NEXT && changes_sp(effect)) {
        while (distance < INSTRUCTION_WINDOW && code[distance + 3] >> 4 == code[3] >> 4)
            distance += 4;
        effect_make_blank(effect);
        effect->flow = FLOW_JUMP;
        effect->displacement = distance;
    }
}

void arm_read_arm(const uint8_t *code, struct instruction_effect *effect)
{
    uint32_t word = load_unsigned(code, 4, false);
    unsigned group = field(word, 25, 3);

    if (word >> 28 == UNCONDITIONAL_SPACE) {
        read_unconditional(word, effect);
    } else if (group == 0 && (word & 0x90) == 0x90) {
        read_multiplication_or_rare_transfer(word, effect);
    } else if (group <= 1) {
        read_arithmetic(word, effect);
    } else if (group <= 3) {
        read_transfer_or_media(word, effect);
    } else if (group == 4) {
        arm_read_multiple(word, effect);
    } else if (group == 5) {
        effect->flow = field(word, 24, 1) ? FLOW_CALL : FLOW_JUMP;
        effect->displacement = 8 + 4 * signed_field(word, 0, 24);
    } else if (field(word, 24, 4) == 15) { /* svc */
        arm_clobber(effect, 0);
    } else {
        arm_read_coprocessor(word, effect);
    }
    if (word >> 28 < ALWAYS)
        settle_condition(code, effect);
    effect->size = 4;
}
