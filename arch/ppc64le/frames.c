/* Encodings are from the Power ISA, version 3.1, book I. */
#include "arch/frames.h"

#include "arch/bits.h"

enum {
    LR = 32,
    CTR
};

/* The registers lie this far into the ucontext, which is the first part of a signal's frame. */
#define REGISTERS_IN_CONTEXT 232

static const struct code_shape shapes[] = {
    /* The kernel's: addi r1, r1, 128; li r0, SYS_rt_sigreturn; sc */
    {.kind = SHAPE_SIGNAL,
     .code = {{4, 0x38210080, 0xffffffff, 0},
              {4, 0x380000ac, 0xffffffff, -128},
              {4, 0x44000002, 0xffffffff, -128}},
     .context_offset = 128 + REGISTERS_IN_CONTEXT},
    /* QEMU's lacks the first instruction. Under QEMU 7, the frame is 16 bytes further from SP. */
    {.kind = SHAPE_SIGNAL,
     .yields_to_cfi = true,
     .code = {{4, 0x380000ac, 0xffffffff, 0}, {4, 0x44000002, 0xffffffff, 0}},
     .context_offset = 144 + REGISTERS_IN_CONTEXT},
    /* The end of a call stub, and of any other indirect tail call: mtctr r12; bctr */
    {.kind = SHAPE_PLT, .code = {{4, 0x7d8903a6, 0xffffffff, 0}, {4, 0x4e800420, 0xffffffff, 0}}},
    {0},
};

/* bl; bcl; bclrl and bcctrl */
static const struct code_pattern calls[] = {
    {4, 0x48000001, 0xfc000001, 0}, {4, 0x40000001, 0xfc000001, 0}, {4, 0x4c000021, 0xfc0003ff, 0}, {0}};

static void clobber(struct instruction_effect *effect, unsigned number)
{
    effect->clobbered |= register_bit(number);
}

static bool is_unconditional(uint32_t word)
{
    return (word & 0x02800000) == 0x02800000;
}

static void read_branch(uint32_t word, struct instruction_effect *effect)
{
    bool is_long = word >> 26 == 18, links = word & 1;

    effect->displacement = 4 * signed_field(word, 2, is_long ? 24 : 14);
    effect->flow = is_long || is_unconditional(word) ? FLOW_JUMP : FLOW_BRANCH;
    if (word >> 16 == 0x429f && links) /* bcl 20, 31 only reads the pc */
        clobber(effect, LR);
    else if (links)
        effect->flow = FLOW_CALL;
}

/* A conditional return is taken, since the frame must be down for it either way. */
static void read_register_branch(uint32_t word, struct instruction_effect *effect)
{
    unsigned operation = field(word, 1, 10);

    if (field(word, 1, 5) == 2) /* addpcis */
        clobber(effect, field(word, 21, 5));
    else if (!IS_ONE_OF(operation, 16, 528, 560))
        return;
    else if (word & 1)
        effect->flow = FLOW_CALL;
    else if (operation == 16)
        effect->flow = FLOW_RETURN;
    else if (is_unconditional(word))
        effect->flow = FLOW_INDIRECT_JUMP;
}

static unsigned special_register(uint32_t word)
{
    return field(word, 11, 10) == 8 << 5 ? LR : field(word, 11, 10) == 9 << 5 ? CTR : NO_REGISTER;
}

/* Primary opcode 31. Logical operations and shifts write their second field, and most others their first. */
static void read_extended(uint32_t word, struct instruction_effect *effect)
{
    unsigned first = field(word, 21, 5), second = field(word, 16, 5), operation = field(word, 1, 10);

    if (operation == 444 && first == field(word, 11, 5)) /* mr */
        effect_add_move(effect, MOVE_ADD, second, first, 0);
    else if (operation == 339 && special_register(word) != NO_REGISTER)
        effect_add_move(effect, MOVE_ADD, first, special_register(word), 0);
    else if (operation == 467 && special_register(word) != NO_REGISTER)
        effect_add_move(effect, MOVE_ADD, special_register(word), first, 0);
    else if (operation == 4 && first == 31) /* trap */
        effect->flow = FLOW_DEAD_END;
    else if (IS_ONE_OF(operation, 24, 26, 27, 28, 51, 58, 59, 60, 115, 122, 124, 154, 156, 186, 188, 219, 220,
                       251, 252, 282, 284, 307, 314, 316, 378, 412, 444, 476, 506, 508, 536, 538, 539, 570,
                       571, 792, 794, 824, 826, 827, 890, 891, 922, 954, 986))
        clobber(effect, second);
    else if (IS_ONE_OF(operation, 19, 20, 21, 23, 52, 53, 55, 84, 87, 116, 119, 128, 265, 267, 279, 311, 339,
                       341, 343, 371, 373, 375, 384, 416, 448, 480, 532, 534, 755, 777, 779, 790) ||
             IS_ONE_OF(operation & 511, 8, 9, 10, 11, 40, 73, 74, 75, 104, 136, 138, 170, 200, 202, 232, 233,
                       234, 235, 266, 393, 395, 425, 427, 457, 459, 489, 491) ||
             (operation & 31) == 15)
        clobber(effect, first);
    else if (operation == 276) /* lqarx */
        effect->clobbered |= UINT64_C(3) << first;
    /* The loads and stores that update their base. */
    if (IS_ONE_OF(operation, 53, 55, 119, 181, 183, 247, 311, 373, 375, 439, 567, 631, 695, 759))
        clobber(effect, second);
}

/* ld, ldu, lwa; std, stdu, stq. A base of r0 means the number 0. */
static void read_doubleword_transfer(uint32_t word, struct instruction_effect *effect)
{
    unsigned target = field(word, 21, 5), base = field(word, 16, 5), form = word & 3;
    int64_t offset = 4 * signed_field(word, 2, 14);
    bool is_load = word >> 26 == 58;

    if (base && form < 2)
        effect_add_move(effect, is_load ? MOVE_LOAD : MOVE_STORE, target, base, offset);
    else if (is_load)
        clobber(effect, target);
    if (form == 1)
        effect_add_move(effect, MOVE_ADD, base, base, offset);
}

static bool read_instruction(const uint8_t *code, __attribute__((unused)) uint64_t address,
                             struct instruction_effect *effect)
{
    uint32_t word = load_unsigned(code, 4, false);
    unsigned opcode = word >> 26, first = field(word, 21, 5), second = field(word, 16, 5);
    int64_t immediate = signed_field(word, 0, 16);

    effect->size = 4;
    if (opcode == 1 || opcode == 46) /* a prefix; lmw */
        return false;
    if (opcode == 0) /* as at the start of the traceback table that follows a function */
        effect->flow = FLOW_DEAD_END;
    else if (opcode == 16 || opcode == 18)
        read_branch(word, effect);
    else if (opcode == 19)
        read_register_branch(word, effect);
    else if (opcode == 31)
        read_extended(word, effect);
    else if (opcode == 58 || opcode == 62)
        read_doubleword_transfer(word, effect);
    else if ((opcode == 14 || opcode == 15) && second) /* addi, addis */
        effect_add_move(effect, MOVE_ADD, first, second, opcode == 15 ? immediate * 65536 : immediate);
    else if (opcode == 24 && first == second && immediate == 0) /* nop */
        effect_add_move(effect, MOVE_ADD, first, first, 0);
    else if (opcode >= 20 && opcode <= 30)
        clobber(effect, second);
    else if (opcode == 17) /* sc: r0, r3 to r12 and ctr */
        effect->clobbered = 0x1ff9 | register_bit(CTR);
    else if (opcode == 56) /* lq */
        effect->clobbered = UINT64_C(3) << first;
    else if (IS_ONE_OF(opcode, 7, 8, 12, 13, 14, 15, 32, 33, 34, 35, 40, 41, 42, 43) ||
             (opcode == 4 &&
              (IS_ONE_OF(word & 63, 48, 49, 51) || (word & 0x63f) == 0x60d || (word & 0x1e07ff) == 0x602 ||
               (word & 0x1807ff) == 0x080642 ||
               (word & 0x1807ff) == 0x180642))) /* the few vector instructions with a scalar result */
        clobber(effect, first);
    if (opcode >= 33 && opcode <= 55 && opcode % 2 &&
        opcode != 47) /* narrow transfers that update their base */
        effect_add_move(effect, MOVE_ADD, second, second, immediate);
    return true;
}

const struct arch_frames frames_ppc64le = {.shapes = shapes,
                                           .calls = {calls},
                                           .record = {.is_mandatory = true},
                                           .read_instruction = read_instruction};
