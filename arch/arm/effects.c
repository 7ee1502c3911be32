#include "arch/arm/effects.h"

/* Where an instruction has no use for an operand, it names the pc there. */
void arm_clobber(struct instruction_effect *effect, unsigned number)
{
    if (number < PC)
        effect->clobbered |= register_bit(number);
}

void arm_jump_to_register(struct instruction_effect *effect, unsigned number)
{
    effect->flow = number == LR ? FLOW_RETURN : FLOW_INDIRECT_JUMP;
}

void arm_add(struct instruction_effect *effect, unsigned target, unsigned base, int64_t offset)
{
    if (target == PC && offset == 0)
        arm_jump_to_register(effect, base);
    else if (target == PC)
        effect->flow = FLOW_DEAD_END;
    else if (base == PC)
        arm_clobber(effect, target);
    else
        effect_add_move(effect, MOVE_ADD, target, base, offset);
}

/* A pc that comes from the stack is a return address, and so stands in for the link register. */
static void load(struct instruction_effect *effect, unsigned target, unsigned base, int64_t offset,
                 bool is_return)
{
    if (target == PC)
        effect->flow = is_return ? FLOW_RETURN : FLOW_INDIRECT_JUMP;
    if (base == PC)
        arm_clobber(effect, target);
    else if (target != PC || is_return)
        effect_add_move(effect, MOVE_LOAD, target == PC ? LR : target, base, offset);
}

static void store(struct instruction_effect *effect, unsigned source, unsigned base, int64_t offset)
{
    if (base != PC)
        effect_add_move(effect, MOVE_STORE, source == PC ? NO_REGISTER : source, base, offset);
}

void arm_transfer(struct instruction_effect *effect, struct transfer transfer)
{
    int64_t offset = transfer.is_post_indexed ? 0 : transfer.offset;
    /* A base that is also loaded must be the last. */
    bool is_reversed = transfer.count == 2 && transfer.registers[0] == transfer.base;

    for (unsigned step = 0; step < transfer.count; step++) {
        unsigned i = is_reversed ? 1 - step : step;

        if (transfer.is_load && transfer.is_narrow)
            arm_clobber(effect, transfer.registers[i]);
        else if (transfer.is_load)
            load(effect, transfer.registers[i], transfer.base, offset + 4 * i, transfer.base == SP);
        else if (!transfer.is_narrow)
            store(effect, transfer.registers[i], transfer.base, offset + 4 * i);
    }
    if (transfer.writes_back && transfer.base != PC)
        effect_add_move(effect, MOVE_ADD, transfer.base, transfer.base, transfer.offset);
}

void arm_read_multiple(uint32_t word, struct instruction_effect *effect)
{
    unsigned base = field(word, 16, 4), list = field(word, 0, 16);
    bool is_load = field(word, 20, 1), goes_up = field(word, 23, 1), moves_first = field(word, 24, 1);
    int64_t size = 4 * __builtin_popcount(list);
    int64_t lowest = (goes_up ? 0 : -size) + (goes_up == moves_first ? 4 : 0);
    unsigned last = is_load ? list & 1u << base : 0;

    for (unsigned left = list; left;) {
        unsigned number = __builtin_ctz(left == last ? left : left & ~last);
        int64_t offset = lowest + 4 * __builtin_popcount(list & ((1u << number) - 1));

        if (is_load)
            load(effect, number, base, offset, base == SP || field(list, SP, 1));
        else
            store(effect, number, base, offset);
        left &= ~(1u << number);
    }
    if (field(word, 21, 1) && !last && base != PC)
        effect_add_move(effect, MOVE_ADD, base, base, goes_up ? size : -size);
}

void arm_read_coprocessor(uint32_t word, struct instruction_effect *effect)
{
    unsigned base = field(word, 16, 4);
    int64_t size = 4 * field(word, 0, 8);

    if ((word & 0x0ff00000) == 0x0c500000) { /* mrrc, and vmov to two registers */
        arm_clobber(effect, field(word, 12, 4));
        arm_clobber(effect, base);
    } else if ((word & 0x0e200000) == 0x0c200000 && base != PC) { /* vpush, vpop and their kin */
        effect_add_move(effect, MOVE_ADD, base, base, field(word, 23, 1) ? size : -size);
    } else if ((word & 0x0f100010) == 0x0e100010) { /* mrc, and vmov to one register */
        arm_clobber(effect, field(word, 12, 4));
    }
}
