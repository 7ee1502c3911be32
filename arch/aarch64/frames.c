/* Encodings are from the Arm Architecture Reference Manual, chapter C4. */
#include "arch/frames.h"

#include <string.h>

#include "arch/bits.h"

enum {
    LINK = 30,
    SP_OR_ZERO = 31
};

static const struct code_shape shapes[] = {
    /* mov x8, #SYS_rt_sigreturn; svc #0. A siginfo, a ucontext's head and the fault address come first. */
    {.kind = SHAPE_SIGNAL,
     .code = {{4, 0xd2801168, 0xffffffff, 0}, {4, 0xd4000001, 0xffffffff, 0}},
     .context_offset = 312},
    /* The lazy header: stp x16, x30, [sp, #-16]!, then as a stub */
    {.kind = SHAPE_PLT,
     .code = {{4, 0xa9bf7bf0, 0xffffffff, 0},
              {4, 0x90000010, 0x9f00001f, 16},
              {4, 0xf9400211, 0xffc003ff, 16},
              {4, 0x91000210, 0xffc003ff, 16},
              {4, 0xd61f0220, 0xffffffff, 16}}},
    /* adrp x16, slot; ldr x17, [x16, #slot]; add x16, x16, #slot; br x17 */
    {.kind = SHAPE_PLT,
     .code = {{4, 0x90000010, 0x9f00001f, 0},
              {4, 0xf9400211, 0xffc003ff, 0},
              {4, 0x91000210, 0xffc003ff, 0},
              {4, 0xd61f0220, 0xffffffff, 0}}},
    {0},
};

/* bl; blr; blraa and its kin */
static const struct code_pattern calls[] = {
    {4, 0x94000000, 0xfc000000, 0}, {4, 0xd63f0000, 0xfffffc1f, 0}, {4, 0xd63f0800, 0xfefff800, 0}, {0}};
/* add with a shifted or an extended register, and then br */
static const struct code_pattern table_jumps[] = {{8, 0xd61f00008b000000, 0xfffffc1fff000000, 0}, {0}};
/* add x29, sp, #offset */
static const struct code_pattern set_up[] = {{4, 0x910003fd, 0xffc003ff, 0}, {0}};
/* mov x29, #0 or xzr */
static const struct code_pattern clear[] = {
    {4, 0xd280001d, 0xffffffff, 0}, {4, 0xaa1f03fd, 0xffffffff, 0}, {0}};

/* For operands in which 31 is the zero register. */
static void clobber(struct instruction_effect *effect, unsigned number)
{
    if (number != SP_OR_ZERO)
        effect->clobbered |= register_bit(number);
}

static void read_register_branch(uint32_t word, struct instruction_effect *effect)
{
    unsigned target = field(word, 5, 5);
    unsigned operation = field(word, 21, 3);

    if (operation == 1) {
        effect->flow = FLOW_CALL;
    } else if (operation == 2) {
        effect->flow = FLOW_RETURN;
        if (target < LINK)
            effect_add_move(effect, MOVE_ADD, LINK, target, 0);
    } else {
        /* Tail calls go through x16 or x17. Any other register is likely to come from a jump table. */
        effect->flow = operation == 0 && (target == 16 || target == 17) ? FLOW_INDIRECT_JUMP : FLOW_DEAD_END;
    }
}

static void read_branch(uint32_t word, struct instruction_effect *effect)
{
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        effect->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
        effect->displacement = 4 * signed_field(word, 0, 26);
    } else if ((word & 0x7c000000) == 0x34000000 || word >> 24 == 0x54) { /* cbz, tbz, b.cond */
        effect->flow = FLOW_BRANCH;
        effect->displacement = 4 * signed_field(word, 5, field(word, 25, 1) ? 14 : 19);
    } else if (word >> 25 == 0xd6 >> 1) {
        read_register_branch(word, effect);
    } else if (word >> 24 == 0xd4) { /* svc goes on; brk and hlt do not */
        effect->flow = field(word, 21, 3) ? FLOW_DEAD_END : FLOW_NEXT;
        clobber(effect, 0);
    } else if (word == 0xd503201f) {
        effect->flow = FLOW_PADDING;
    } else if (word == 0xd503251f) { /* chkfeat */
        clobber(effect, 16);
    } else if (field(word, 21, 1)) { /* mrs */
        clobber(effect, field(word, 0, 5));
    }
}

struct transfer {
    unsigned count; /* of general registers */
    bool is_load, is_word, is_post_indexed, writes_back;
    int64_t offset;
};

static void note_transfer(uint32_t word, struct transfer transfer, struct instruction_effect *effect)
{
    unsigned base = field(word, 5, 5);
    int64_t offset = transfer.is_post_indexed ? 0 : transfer.offset;

    for (unsigned i = 0; i < transfer.count; i++) {
        unsigned target = field(word, 10 * i, 5);
        bool is_zero = target == SP_OR_ZERO;

        if (!transfer.is_load && transfer.is_word)
            effect_add_move(effect, MOVE_STORE, is_zero ? NO_REGISTER : target, base, offset + 8 * i);
        else if (transfer.is_load && transfer.is_word && !is_zero && target != base)
            effect_add_move(effect, MOVE_LOAD, target, base, offset + 8 * i);
        else if (transfer.is_load)
            clobber(effect, target);
    }
    if (transfer.writes_back)
        effect_add_move(effect, MOVE_ADD, base, base, transfer.offset);
}

/* Those that have no constant offset, of which only the written registers matter. */
static void read_rare_transfer(uint32_t word, struct instruction_effect *effect)
{
    bool is_exclusive = field(word, 24, 6) == 0x08;              /* or a compare-and-swap */
    bool vectors_write_back = (word & 0xbe800000) == 0x0c800000; /* ld1 and its kin */
    bool tags_write_back = (word & 0xff200400) == 0xd9200400;    /* stg and its kin */

    if (!field(word, 26, 1))
        clobber(effect, field(word, 0, 5));
    if (is_exclusive) {
        clobber(effect, field(word, 10, 5));
        clobber(effect, field(word, 16, 5));
    }
    if (vectors_write_back || tags_write_back)
        effect->clobbered |= register_bit(field(word, 5, 5));
}

static void read_transfer(uint32_t word, struct instruction_effect *effect)
{
    bool is_vector = field(word, 26, 1);
    unsigned size = word >> 30;
    struct transfer transfer = {.count = !is_vector, .is_load = field(word, 22, 2), .is_word = size == 3};

    if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
        transfer.count *= 2;
        transfer.is_load = field(word, 22, 1);
        transfer.is_word = size == 2;
        transfer.writes_back = field(word, 23, 1);
        transfer.is_post_indexed = field(word, 23, 2) == 1;
        transfer.offset = signed_field(word, 15, 7) * (is_vector ? 4 << size : size == 2 ? 8 : 4);
    } else if ((word & 0x3b000000) == 0x39000000) {         /* with an unsigned offset */
        transfer.count &= size != 3 || !field(word, 23, 1); /* prfm has no register */
        transfer.offset = field(word, 10, 12) << size;
    } else if ((word & 0x3b200000) == 0x38000000) { /* with a signed offset */
        transfer.writes_back = field(word, 10, 1);
        transfer.is_post_indexed = field(word, 10, 2) == 1;
        transfer.offset = signed_field(word, 12, 9);
    } else {
        read_rare_transfer(word, effect);
        return;
    }
    note_transfer(word, transfer, effect);
}

static void read_arithmetic(uint32_t word, struct instruction_effect *effect)
{
    unsigned target = field(word, 0, 5);
    int64_t immediate = field(word, 10, 12) << (field(word, 22, 1) ? 12 : 0);
    /* add and sub with an immediate or an extended register, and the logical immediates */
    bool may_write_sp = (word & 0x3f000000) == 0x11000000 || (word & 0x3fe00000) == 0x0b200000 ||
                        ((word & 0x1f800000) == 0x12000000 && field(word, 29, 2) != 3);

    if ((word & 0xbf800000) == 0x91000000) /* add, sub */
        effect_add_move(effect, MOVE_ADD, target, field(word, 5, 5),
                        field(word, 30, 1) ? -immediate : immediate);
    else if ((word & 0xffe0ffe0) == 0xaa0003e0 && target != SP_OR_ZERO && field(word, 16, 5) != SP_OR_ZERO)
        effect_add_move(effect, MOVE_ADD, target, field(word, 16, 5), 0); /* mov */
    else if (may_write_sp)
        effect->clobbered |= register_bit(target);
    else
        clobber(effect, target);
}

static bool read_instruction(const uint8_t *code, __attribute__((unused)) uint64_t address,
                             struct instruction_effect *effect)
{
    uint32_t word;

    memcpy(&word, code, sizeof word);
    effect->size = sizeof word;

    unsigned group = field(word, 25, 4);

    if (group >> 1 == 5)
        read_branch(word, effect);
    else if ((group & 5) == 4)
        read_transfer(word, effect);
    else if (group >> 1 == 4 || (group & 7) == 5)
        read_arithmetic(word, effect);
    else if ((group & 7) != 7)
        return false; /* undefined, or SVE, which can move SP by the vector length */
    else if ((word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f260000) == 0x1e000000 ||
             (word & 0xbfe0ec00) == 0x0e002c00)
        clobber(effect, field(word, 0, 5)); /* the vector instructions that can write a general register */
    return true;
}

const struct arch_frames frames_aarch64 = {
    .shapes = shapes,
    .calls = {calls},
    .table_jumps = table_jumps,
    .record = {.exists = true, .set_up = set_up, .clear = clear},
    .read_instruction = read_instruction,
};
