/* Encodings are from the z/Architecture Principles of Operation, appendix B. */
#include "arch/frames.h"

#include "arch/bits.h"

enum {
    LINK = 14,
    F0 = 16
};

#define ALWAYS 15
#define ALL_FLOATS (UINT64_C(0xffff) << F0)

/* The kernel's _sigregs, from the PSW's address on. The access registers and fpc take nine words. */
static const char *const context[] = {
    "pc",  "r0",  "r1", "r2", "r3", "r4", "r5",  "r6",  "r7",  "r8",  "r9",  "r10", "r11", "r12", "r13",
    "r14", "r15", "",   "",   "",   "",   "",    "",    "",    "",    "",    "f0",  "f1",  "f2",  "f3",
    "f4",  "f5",  "f6", "f7", "f8", "f9", "f10", "f11", "f12", "f13", "f14", "f15", NULL};

static const struct code_shape shapes[] = {
    /* svc SYS_sigreturn; svc SYS_rt_sigreturn. The handler's save area comes first in either frame. */
    {.kind = SHAPE_SIGNAL, .code = {{2, 0x770a, 0xffff, 0}}, .context_offset = 184, .context_order = context},
    {.kind = SHAPE_SIGNAL, .code = {{2, 0xad0a, 0xffff, 0}}, .context_offset = 344, .context_order = context},
    /* The end of a stub, lg %r1, 0(%r1), or of the lazy header, lg %r1, 16(%r1); then br %r1 */
    {.kind = SHAPE_PLT, .code = {{6, 0x0400001010e3, 0xffffefffffff, 0}, {2, 0xf107, 0xffff, 0}}},
    {0},
};

/* brasl, bras and basr, with r14 */
static const struct code_pattern calls[] = {
    {6, 0xe5c0, 0xffff, 0}, {4, 0xe5a7, 0xffff, 0}, {2, 0xe00d, 0xf0ff, 0}, {0}};

/* The fields that most formats share. */
struct fields {
    const uint8_t *code;
    unsigned first, second; /* the halves of the second byte */
    unsigned base;
    int64_t displacement;
};

static void clobber(struct instruction_effect *effect, unsigned number)
{
    effect->clobbered |= register_bit(number);
}

/* An even register and the odd one after it. */
static void clobber_pair(struct instruction_effect *effect, unsigned number)
{
    effect->clobbered |= UINT64_C(3) << (number & 14);
}

static int64_t immediate_at(const uint8_t *bytes, unsigned size)
{
    return signed_field(load_unsigned(bytes, size, true), 0, 8 * size);
}

/* A base or an index of r0 means none. */
static void move(struct instruction_effect *effect, enum move_kind kind, unsigned target,
                 const struct fields *at)
{
    if (!at->base != !at->second)
        effect_add_move(effect, kind, target, at->base | at->second, at->displacement);
    else if (kind != MOVE_STORE)
        clobber(effect, target);
}

/* The range may wrap from r15 to r0. A base that is also loaded must be the last. */
static void move_range(struct instruction_effect *effect, enum move_kind kind, const struct fields *at)
{
    unsigned count = ((at->second - at->first) & 15) + 1, place_of_base = (at->base - at->first) & 15;

    for (unsigned i = 0; i < count; i++) {
        unsigned number = (at->first + i) & 15;

        if (at->base && i != place_of_base)
            effect_add_move(effect, kind, number, at->base, at->displacement + 8 * i);
        else if (!at->base && kind == MOVE_LOAD)
            clobber(effect, number);
    }
    if (at->base && place_of_base < count)
        effect_add_move(effect, kind, at->base, at->base, at->displacement + 8 * place_of_base);
}

static void clobber_range(struct instruction_effect *effect, const struct fields *at)
{
    for (unsigned i = 0; i <= ((at->second - at->first) & 15); i++)
        clobber(effect, (at->first + i) & 15);
}

static void branch(struct instruction_effect *effect, enum instruction_flow flow, const uint8_t *code,
                   unsigned size)
{
    effect->flow = flow;
    effect->displacement = 2 * immediate_at(code + 2, size);
}

static void branch_on_mask(struct instruction_effect *effect, const struct fields *at, unsigned size)
{
    if (at->first)
        branch(effect, at->first == ALWAYS ? FLOW_JUMP : FLOW_BRANCH, at->code, size);
}

/* A conditional return is taken, since the frame must be down for it either way. */
static void read_two_bytes(const struct fields *at, struct instruction_effect *effect)
{
    unsigned opcode = at->code[0];

    if (opcode == 0x00) {
        effect->flow = FLOW_DEAD_END;
    } else if (opcode == 0x07 && at->first && at->second == LINK) {
        effect->flow = FLOW_RETURN;
    } else if (opcode == 0x07 && at->first == ALWAYS && at->second) {
        effect->flow = FLOW_INDIRECT_JUMP;
    } else if (opcode == 0x0d && at->second) {
        effect->flow = FLOW_CALL;
    } else if (opcode == 0x0a) { /* svc */
        clobber(effect, 2);
    } else if (opcode == 0x28) { /* ldr */
        effect_add_move(effect, MOVE_ADD, F0 + at->first, F0 + at->second, 0);
    } else if (IS_ONE_OF(opcode, 0x0e, 0x0f, 0x1c, 0x1d)) { /* mvcl, clcl, mr, dr */
        clobber_pair(effect, at->first);
        clobber_pair(effect, opcode < 0x10 ? at->second : at->first);
    } else if (!IS_ONE_OF(opcode, 0x01, 0x04, 0x07, 0x15, 0x19, 0x29, 0x39)) {
        clobber(effect, at->first + (opcode >= 0x20 ? F0 : 0));
    }
}

/* The opcodes 0xa7 and 0xc0. */
static void read_immediate(const struct fields *at, unsigned size, struct instruction_effect *effect)
{
    bool is_short = size == 2;

    if (at->second == 4) {
        branch_on_mask(effect, at, size);
    } else if (at->second == 5 && (at->first == LINK || !is_short)) {
        branch(effect, FLOW_CALL, at->code, size);
    } else if (is_short && at->second == 11) { /* aghi */
        effect_add_move(effect, MOVE_ADD, at->first, at->first, immediate_at(at->code + 2, 2));
    } else if (!is_short || (at->second > 3 && at->second < 14)) {
        clobber(effect, at->first);
        if (is_short && at->second <= 7) /* bras over constants, brct, brctg */
            branch(effect, at->second == 5 ? FLOW_JUMP : FLOW_BRANCH, at->code, size);
    }
}

/* The opcodes 0xb2, 0xb3 and 0xb9, whose registers are in the last byte. */
static void read_register_to_register(const uint8_t *code, struct instruction_effect *effect)
{
    unsigned opcode = code[0] << 8 | code[1], target = code[3] >> 4, source = code[3] & 15;

    if (opcode == 0xb904 || opcode == 0xb3c1 || opcode == 0xb3cd) { /* lgr, ldgr, lgdr */
        effect_add_move(effect, MOVE_ADD, target + (opcode == 0xb3c1 ? F0 : 0),
                        source + (opcode == 0xb3cd ? F0 : 0), 0);
    } else if (IS_ONE_OF(opcode, 0xb255, 0xb25d, 0xb25e, 0xb9be)) { /* on strings */
        clobber(effect, target);
        clobber(effect, source);
    } else if (IS_ONE_OF(opcode, 0xb241, 0xb257, 0xb263, 0xb2a5, 0xb2a6, 0xb2a7) ||
               opcode >> 3 == 0xb928 >> 3 || opcode >> 2 == 0xb93c >> 2 || opcode >> 2 == 0xb990 >> 2 ||
               opcode >> 2 == 0xb9b0 >> 2) {
        clobber_pair(effect, target); /* on long operands */
        clobber_pair(effect, source);
    } else if (IS_ONE_OF(opcode, 0xb90d, 0xb91d, 0xb983, 0xb986, 0xb987, 0xb996, 0xb997, 0xb9ec)) {
        clobber_pair(effect, target);
    } else if (code[0] == 0xb2) {
        effect->clobbered =
            IS_ONE_OF(opcode, 0xb222, 0xb24f, 0xb252, 0xb2ec) ? register_bit(target) : register_bit(0);
    } else if (code[0] == 0xb9 && code[1] >> 4 != 5) {
        if (!IS_ONE_OF(code[1], 0x20, 0x21, 0x30, 0x31, 0x60, 0x61, 0x72, 0x73, 0xcd, 0xcf, 0xdd, 0xdf))
            clobber(effect, target);
    } else if (IS_ONE_OF(code[1], 0x8c, 0x98, 0x99, 0x9a, 0x9c, 0x9d, 0x9e, 0xa8, 0xa9, 0xaa, 0xac, 0xad,
                         0xae, 0xe1, 0xe2, 0xe3, 0xe5, 0xe7, 0xe9, 0xea, 0xeb, 0xed, 0xef) ||
               (code[1] >= 0xb8 && code[1] <= 0xba) || (code[1] >= 0xc8 && code[1] <= 0xca)) {
        clobber(effect, target); /* from floating point */
    } else if (!IS_ONE_OF(code[1], 0x08, 0x09, 0x18, 0x19, 0x48, 0x49, 0x84, 0x85)) {
        /* A multiply-and-add names its target first. An extended number has a second register. */
        target = IS_ONE_OF(code[1], 0x0e, 0x0f, 0x1e, 0x1f) ? code[2] >> 4 : target;
        effect->clobbered = (register_bit(F0 + target) | register_bit(F0 + (target | 2))) & ALL_FLOATS;
    }
}

static void read_four_bytes(const struct fields *at, struct instruction_effect *effect)
{
    unsigned opcode = at->code[0];

    if (opcode == 0xa7) {
        read_immediate(at, 2, effect);
    } else if (IS_ONE_OF(opcode, 0xb2, 0xb3, 0xb9)) {
        read_register_to_register(at->code, effect);
    } else if (opcode == 0x41) { /* la */
        move(effect, MOVE_ADD, at->first, at);
    } else if (opcode == 0x60 || opcode == 0x68) { /* std, ld */
        move(effect, opcode == 0x60 ? MOVE_STORE : MOVE_LOAD, F0 + at->first, at);
    } else if (opcode == 0x47) { /* bc */
        effect->flow = at->first == ALWAYS ? FLOW_DEAD_END : FLOW_NEXT;
    } else if (opcode == 0x4d) { /* bas */
        effect->flow = FLOW_CALL;
    } else if (opcode == 0x98) { /* lm */
        clobber_range(effect, at);
    } else if (IS_ONE_OF(opcode, 0x5c, 0x5d, 0x8c, 0x8d, 0x8e, 0x8f, 0xa8, 0xa9, 0xbb)) {
        clobber_pair(effect, at->first);
        clobber_pair(effect, opcode >> 4 == 0xa ? at->second : at->first);
    } else if (opcode >> 4 != 9 && !IS_ONE_OF(opcode, 0x40, 0x42, 0x44, 0x49, 0x4e, 0x50, 0x55, 0x59, 0x69,
                                              0x70, 0x79, 0xbd, 0xbe)) {
        clobber(effect, at->first + (opcode >> 5 == 3 && opcode != 0x71 ? F0 : 0));
        if (opcode == 0x84 || opcode == 0x85) /* brxh, brxle */
            branch(effect, FLOW_BRANCH, at->code, 2);
    }
}

/* The opcodes 0xe3, 0xeb and 0xed, whose displacement has 20 bits. */
static void read_long_displacement(struct fields *at, struct instruction_effect *effect)
{
    unsigned opcode = at->code[0] << 8 | at->code[5];

    at->displacement += 4096 * immediate_at(at->code + 4, 1);
    if (IS_ONE_OF(opcode, 0xe304, 0xe324, 0xe371)) /* lg, stg, lay */
        move(effect, opcode == 0xe304 ? MOVE_LOAD : opcode == 0xe324 ? MOVE_STORE : MOVE_ADD, at->first, at);
    else if (opcode == 0xed65 || opcode == 0xed67) /* ldy, stdy */
        move(effect, opcode == 0xed65 ? MOVE_LOAD : MOVE_STORE, F0 + at->first, at);
    else if (opcode == 0xeb04 || opcode == 0xeb24) /* lmg, stmg */
        move_range(effect, opcode == 0xeb04 ? MOVE_LOAD : MOVE_STORE, at);
    else if (opcode == 0xeb96 || opcode == 0xeb98) /* lmh, lmy */
        clobber_range(effect, at);
    else if (opcode == 0xe347) /* bic */
        effect->flow = at->first == ALWAYS ? FLOW_DEAD_END : FLOW_NEXT;
    else if (IS_ONE_OF(opcode, 0xe30d, 0xe31d, 0xe35c, 0xe384, 0xe386, 0xe387, 0xe38f, 0xe396, 0xe397, 0xeb31,
                       0xeb3e))
        clobber_pair(effect, at->first);
    else if (IS_ONE_OF(opcode, 0xed0e, 0xed0f, 0xed1e, 0xed1f)) /* multiply and add */
        clobber(effect, F0 + (at->code[4] >> 4));
    else if (at->code[0] == 0xed && !IS_ONE_OF(at->code[5], 0x08, 0x09, 0x10, 0x11, 0x12, 0x18, 0x19, 0x66))
        effect->clobbered = register_bit(F0 + at->first) | register_bit(F0 + (at->first | 2));
    else if (at->code[0] == 0xe3
                 ? !IS_ONE_OF(at->code[5], 0x20, 0x21, 0x26, 0x2e, 0x2f, 0x30, 0x31, 0x34, 0x36, 0x3e, 0x3f,
                              0x50, 0x55, 0x59, 0x70, 0x72, 0x79, 0x8e, 0xc3, 0xc7, 0xcb, 0xcd, 0xcf)
                 : IS_ONE_OF(opcode, 0xeb0a, 0xeb0b, 0xeb0c, 0xeb0d, 0xeb14, 0xeb1c, 0xeb1d, 0xeb30, 0xeb44,
                             0xeb45, 0xeb4c, 0xeb80, 0xeb81) ||
                       (opcode >= 0xebdc && opcode <= 0xebfa && !IS_ONE_OF(opcode, 0xebe1, 0xebe3, 0xebf3)))
        clobber(effect, at->first);
}

/* The opcode 0xec. */
static void read_comparison_or_distinct_operands(const struct fields *at, struct instruction_effect *effect)
{
    unsigned operation = at->code[5];

    if (IS_ONE_OF(operation, 0x44, 0x45, 0x64, 0x65, 0x76, 0x77, 0x7c, 0x7d, 0x7e, 0x7f))
        branch(effect, FLOW_BRANCH, at->code, 2);
    if (operation == 0xd9) /* aghik */
        effect_add_move(effect, MOVE_ADD, at->first, at->second, immediate_at(at->code + 2, 2));
    else if (operation < 0x60 || operation >> 4 == 0xd)
        clobber(effect, at->first);
}

/* The first sixteen vector registers hold the floating-point ones. */
static void read_vector(const struct fields *at, struct instruction_effect *effect)
{
    unsigned opcode = at->code[0] << 8 | at->code[5];

    if (IS_ONE_OF(opcode, 0xe721, 0xe727, 0xe650, 0xe652))
        clobber(effect, at->first);
    else if (at->code[4] & 8 || IS_ONE_OF(opcode, 0xe708, 0xe709, 0xe70a, 0xe70b, 0xe70e, 0xe73e, 0xe73f))
        return;
    else
        effect->clobbered = opcode == 0xe736 ? ALL_FLOATS : register_bit(F0 + at->first);
}

static void read_six_bytes(struct fields *at, struct instruction_effect *effect)
{
    switch (at->code[0]) {
    case 0xc0:
        read_immediate(at, 4, effect);
        break;
    case 0xc2:
        if (at->second == 8) /* agfi */
            effect_add_move(effect, MOVE_ADD, at->first, at->first, immediate_at(at->code + 2, 4));
        else if (at->second < 12)
            clobber(effect, at->first);
        break;
    case 0xc4:
        if (!IS_ONE_OF(at->second, 7, 11, 15))
            clobber(effect, at->first);
        break;
    case 0xcc:
        if (at->second < 12)
            clobber(effect, at->first);
        if (at->second == 6) /* brcth */
            branch(effect, FLOW_BRANCH, at->code, 4);
        break;
    case 0xc8:
        clobber_pair(effect, at->first);
        break;
    case 0xd0: /* trtr */
    case 0xdd: /* trt */
        effect->clobbered = register_bit(1) | register_bit(2);
        break;
    case 0xe3:
    case 0xeb:
    case 0xed:
        read_long_displacement(at, effect);
        break;
    case 0xe6 ... 0xe7:
        read_vector(at, effect);
        break;
    case 0xec:
        read_comparison_or_distinct_operands(at, effect);
        break;
    default: /* these have all their operands in memory */
        break;
    }
}

static bool read_instruction(const uint8_t *code, __attribute__((unused)) uint64_t address,
                             struct instruction_effect *effect)
{
    struct fields at = {code, code[1] >> 4, code[1] & 15, code[2] >> 4, (code[2] & 15) << 8 | code[3]};

    effect->size = code[0] < 0x40 ? 2 : code[0] < 0xc0 ? 4 : 6;
    if (effect->size == 2)
        read_two_bytes(&at, effect);
    else if (effect->size == 4)
        read_four_bytes(&at, effect);
    else
        read_six_bytes(&at, effect);
    return true;
}

const struct arch_frames frames_s390x = {
    .shapes = shapes, .calls = {calls}, .read_instruction = read_instruction};
