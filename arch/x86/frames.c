/* The stack effects of x86 instructions. Encodings are from Intel's manual, volume 2, appendix A. */
#include "arch/x86/frames.h"

#include <string.h>

/*
 * What each opcode writes, sixteen opcodes a row. With a ModRM byte: m its r/m operand, r its reg operand,
 * x both (M, R and X for a byte), c neither, g as its reg field says. Without: o the register in the opcode
 * (O for a byte), a ax and dx, s the string registers, . nothing, f the flow or the stack. ? is not known.
 */
static const char one_byte_writes[] = "MmRraa??MmRraa??"
                                      "MmRraa??MmRraa??"
                                      "MmRraa??MmRraa??"
                                      "MmRraa??cccc..??"
                                      "oooooooooooooooo"
                                      "ffffffffffffffff"
                                      "???r????frfr????"
                                      "ffffffffffffffff"
                                      "gg?gccXxMmRrmr??"
                                      "foooooooaa?.ff.a"
                                      "aa..ssss..ssssss"
                                      "OOOOOOOOoooooooo"
                                      "Mmff??Mm?f??fa??"
                                      "MmMm????cccccccc"
                                      "ffff????ff?f????"
                                      "????f.gg..??..Mg";
/* The immediate: its size, or z for 2 or 4 bytes, v for the operand's size and a for an address. */
static const char one_byte_immediates[] = "00001z0000001z00"
                                          "00001z0000001z00"
                                          "00001z0000001z00"
                                          "00001z0000001z00"
                                          "0000000000000000"
                                          "0000000000000000"
                                          "00000000zz110000"
                                          "1111111111111111"
                                          "1z01000000000000"
                                          "0000000000000000"
                                          "aaaa00001z000000"
                                          "11111111vvvvvvvv"
                                          "1120001z00000100"
                                          "0000000000000000"
                                          "1111000044010000"
                                          "0000000000000000";
/* After 0x0f. Vector instructions write no general register. */
static const char two_byte_writes[] = "?????s?????f?c??"
                                      "cccccccccccccccf"
                                      "????????ccccrrcc"
                                      "?a??????????????"
                                      "rrrrrrrrrrrrrrrr"
                                      "rccccccccccccccc"
                                      "cccccccccccccccc"
                                      "ccccccc.??????mc"
                                      "ffffffffffffffff"
                                      "MMMMMMMMMMMMMMMM"
                                      "???cmm?????mmmcr"
                                      "Mm?m??rrr?mmrrrr"
                                      "Xxcccrcmoooooooo"
                                      "cccccccrcccccccc"
                                      "cccccccccccccccc"
                                      "ccccccccccccccc?";

enum {
    AX,
    CX,
    DX,
    BX,
    SP,
    BP,
    SI,
    DI,
    NO_BASE = 16
};
enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    REX_PRESENT = 0x40
};
enum {
    TWO_BYTE = 0x100,
    THREE_BYTE = 0x200
};

#define EVEX 0x62

struct reading {
    const uint8_t *next;
    unsigned word_size;
    const uint8_t *numbers;
    struct instruction_effect *effect;
    unsigned rex;
    bool is_narrow;     /* has the operand-size prefix */
    bool has_segment;   /* addresses memory through fs or gs */
    unsigned opcode;    /* with TWO_BYTE or THREE_BYTE */
    unsigned reg, base; /* `base` is NO_BASE unless the operand is a register, or one plus `offset` */
    bool is_memory;
    int64_t offset, immediate;
};

/* As strchr(), but folded to a test of one bit. Every letter of the tables lies above the 64th character. */
__attribute__((always_inline)) static inline bool is_among(char letter, const char *letters)
{
    uint64_t set = 0;

#pragma GCC unroll 8
    for (size_t i = 0; i < strlen(letters); i++)
        set |= UINT64_C(1) << (letters[i] - 64);
    return letter >= 64 && (set >> (letter - 64) & 1);
}

static int64_t take_signed(struct reading *reading, unsigned size)
{
    uint64_t value = 0;

    if (size == 0)
        return 0;
    memcpy(&value, reading->next, sizeof value);
    reading->next += size;
    return (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

static void take_prefixes(struct reading *reading)
{
    static const bool is_prefix[256] = {
        [0x26] = true, [0x2e] = true, [0x36] = true, [0x3e] = true, [0x64] = true,
        [0x65] = true, [0x66] = true, [0xf0] = true, [0xf2] = true, [0xf3] = true};

    for (int count = 0; count < 8 && is_prefix[*reading->next]; count++) {
        uint8_t prefix = *reading->next++;

        reading->is_narrow |= prefix == 0x66;
        reading->has_segment |= prefix == 0x64 || prefix == 0x65;
    }
    if (reading->word_size == 8 && (*reading->next & 0xf0) == REX_PRESENT)
        reading->rex = *reading->next++;
}

static void take_operands(struct reading *reading)
{
    unsigned modrm = *reading->next++;
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    bool is_plain = !reading->has_segment;

    reading->reg = (modrm >> 3 & 7) | (reading->rex & REX_R ? 8 : 0);
    reading->is_memory = mode != 3;
    if (reading->is_memory && base == SP) {
        unsigned sib = *reading->next++;

        is_plain &= (sib >> 3 & 7) == SP && !(reading->rex & REX_X);
        base = sib & 7;
    }

    bool is_absolute = mode == 0 && base == BP;

    reading->offset = take_signed(reading, mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
    reading->base = base | (reading->rex & REX_B ? 8 : 0);
    if (reading->is_memory && (is_absolute || !is_plain))
        reading->base = NO_BASE;
}

static unsigned immediate_size(const struct reading *reading)
{
    static const uint8_t two_byte_with_one[] = {0x70, 0x71, 0x72, 0x73, 0xa4, 0xac,
                                                0xba, 0xc2, 0xc4, 0xc5, 0xc6};
    unsigned low = reading->opcode & 0xff;
    unsigned operand = reading->is_narrow && !(reading->rex & REX_W) ? 2 : 4;

    if (reading->opcode & THREE_BYTE)
        return low == 0x3a;
    if (reading->opcode & TWO_BYTE)
        return low >> 4 == 8 ? 4 : memchr(two_byte_with_one, low, sizeof two_byte_with_one) != NULL;
    if ((low == 0xf6 || low == 0xf7) && (reading->reg & 7) < 2) /* test */
        return low == 0xf6 ? 1 : operand;
    switch (one_byte_immediates[low]) {
    case 'z':
        return operand;
    case 'v':
        return reading->rex & REX_W ? 8 : operand;
    case 'a':
        return reading->word_size;
    default:
        return one_byte_immediates[low] - '0';
    }
}

static void clobber(struct reading *reading, unsigned number, bool is_byte)
{
    /* Without a REX prefix, the byte registers 4 to 7 are ah, ch, dh and bh. */
    if (is_byte && !reading->rex)
        number &= 3;
    reading->effect->clobbered |= register_bit(reading->numbers[number]);
}

static void move(struct reading *reading, enum move_kind kind, unsigned target, unsigned base, int64_t offset)
{
    effect_add_move(reading->effect, kind, target == NO_BASE ? NO_REGISTER : reading->numbers[target],
                    reading->numbers[base], offset);
}

static void push(struct reading *reading, unsigned source)
{
    move(reading, MOVE_STORE, source, SP, -(int64_t)reading->word_size);
    move(reading, MOVE_ADD, SP, SP, -(int64_t)reading->word_size);
}

static void pop(struct reading *reading, unsigned target)
{
    move(reading, MOVE_ADD, SP, SP, reading->word_size);
    if (target != NO_BASE)
        move(reading, MOVE_LOAD, target, SP, -(int64_t)reading->word_size);
}

static unsigned opcode_register(const struct reading *reading)
{
    return (reading->opcode & 7) | (reading->rex & REX_B ? 8 : 0);
}

static void note_flow(struct reading *reading)
{
    struct instruction_effect *effect = reading->effect;
    unsigned opcode = reading->opcode;

    effect->displacement = effect->size + reading->immediate;
    if (opcode >> 3 == 0x50 >> 3) {
        push(reading, opcode_register(reading));
    } else if (opcode >> 3 == 0x58 >> 3) {
        pop(reading, opcode_register(reading));
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
               (opcode == 0xe8 && !reading->immediate)) {
        push(reading, NO_BASE); /* `call 1f; 1: pop` only reads the pc */
    } else if (opcode == 0x9d) {
        pop(reading, NO_BASE);
    } else if (opcode == 0xc9) { /* leave */
        move(reading, MOVE_ADD, SP, BP, 0);
        pop(reading, BP);
    } else if (opcode == 0x90 || opcode == (TWO_BYTE | 0x1f)) {
        effect->flow = FLOW_PADDING;
    } else if (opcode == 0xc2 || opcode == 0xc3) {
        effect->flow = FLOW_RETURN;
    } else if (opcode == 0xe8) {
        effect->flow = FLOW_CALL;
    } else if (opcode == 0xe9 || opcode == 0xeb) {
        effect->flow = FLOW_JUMP;
    } else if (opcode == 0xcc || opcode == 0xf4 || opcode == (TWO_BYTE | 0x0b)) {
        effect->flow = FLOW_DEAD_END;
    } else {
        effect->flow = FLOW_BRANCH;
    }
}

/* The copies, loads, stores and additions of whole words. Returns false for anything else. */
static bool note_word_move(struct reading *reading)
{
    unsigned opcode = reading->opcode;
    unsigned operation = reading->reg & 7;
    bool is_word = reading->word_size == 8 ? reading->rex & REX_W : !reading->is_narrow;

    if (!is_word || reading->base == NO_BASE)
        return false;
    if (opcode == 0x89 && reading->is_memory)
        move(reading, MOVE_STORE, reading->reg, reading->base, reading->offset);
    else if (opcode == 0x89)
        move(reading, MOVE_ADD, reading->base, reading->reg, 0);
    else if (opcode == 0x8b || opcode == 0x8d)
        move(reading, opcode == 0x8b && reading->is_memory ? MOVE_LOAD : MOVE_ADD, reading->reg,
             reading->base, reading->offset);
    else if ((opcode == 0x81 || opcode == 0x83) && !reading->is_memory && (operation == 0 || operation == 5))
        move(reading, MOVE_ADD, reading->base, reading->base,
             operation ? -reading->immediate : reading->immediate);
    else
        return false;
    return true;
}

/* Returns what a member of an opcode group writes, as in the tables. */
static char note_group(struct reading *reading)
{
    unsigned operation = reading->reg & 7;
    char writes_operand = reading->opcode & 1 ? 'm' : 'M';

    if (reading->opcode < 0xf6)
        return operation == 7 ? 'c' : writes_operand; /* cmp, or arithmetic */
    if (reading->opcode != 0xff)
        return operation < 2 ? 'c' : operation < 4 ? writes_operand : 'a'; /* test; not, neg; mul, div */
    if (operation == 2)
        reading->effect->flow = FLOW_CALL;
    else if (operation == 4)
        reading->effect->flow = FLOW_INDIRECT_JUMP;
    else if (operation == 6)
        push(reading, NO_BASE);
    else
        return operation < 2 ? 'm' : '?';
    return 'c';
}

static void note_writes(struct reading *reading, char writes)
{
    bool is_byte = is_among(writes, "MRXO");

    if (is_among(writes, "mMxX") && !reading->is_memory)
        clobber(reading, reading->base, is_byte);
    if (is_among(writes, "rRxX"))
        clobber(reading, reading->reg, is_byte);
    if (is_among(writes, "oO"))
        clobber(reading, opcode_register(reading), is_byte);
    /* xchg with the accumulator, and fnstsw */
    if (reading->opcode >> 3 == 0x90 >> 3 ||
        (reading->opcode == 0xdf && !reading->is_memory && reading->reg == 4))
        clobber(reading, AX, false);
    if (is_among(writes, "as")) {
        clobber(reading, AX, false);
        clobber(reading, writes == 'a' ? DX : CX, false);
    }
    if (writes == 's' && !(reading->opcode & TWO_BYTE)) {
        clobber(reading, SI, false);
        clobber(reading, DI, false);
    }
}

static char writes_in_map_3a(struct reading *reading, unsigned opcode)
{
    if (opcode == 0x61 || opcode == 0x63) /* pcmpestri, pcmpistri */
        clobber(reading, CX, false);
    return opcode >> 2 == 0x14 >> 2 ? 'm' : 'c'; /* pextr */
}

/* Only these VEX and EVEX instructions write a general register. `extra` is the one that the prefix names. */
static char vector_writes(struct reading *reading, unsigned map, unsigned opcode, unsigned extra)
{
    static const uint8_t to_register[] = {0x2c, 0x2d, 0x50, 0x78, 0x79, 0x93, 0xc5, 0xd7};

    if (map == 1 && opcode == 0x77) /* vzeroupper */
        return '.';
    if (map == 1)
        return opcode == 0x7e ? 'm' : memchr(to_register, opcode, sizeof to_register) ? 'r' : 'c';
    if (map == 2 && (opcode == 0xf3 || opcode == 0xf6)) /* blsr and its kin, mulx */
        clobber(reading, extra, false);
    if (map == 2)
        return opcode >= 0xe0 && opcode != 0xf3 ? 'r' : 'c';
    if (map != 3)
        return '?';
    return opcode == 0xf0 ? 'r' : writes_in_map_3a(reading, opcode);
}

/* The prefix's register bits are inverted. In 32-bit code they select nothing. */
static char take_vector_opcode(struct reading *reading, unsigned prefix)
{
    bool is_short = prefix == 0xc5, is_wide = reading->word_size == 8;
    unsigned first = *reading->next++, second = is_short ? first : *reading->next++;
    unsigned map = is_short ? 1 : first & (prefix == EVEX ? 0x0f : 0x1f);

    reading->next += prefix == EVEX;

    unsigned opcode = *reading->next++;

    reading->rex = is_wide ? ~first >> 5 & (is_short ? REX_R : REX_R | REX_X | REX_B) : 0;
    reading->opcode = map == 1 ? TWO_BYTE | opcode : THREE_BYTE | (map == 2 ? 0x38 : 0x3a);
    return vector_writes(reading, map, opcode, ~second >> 3 & (is_wide ? 15 : 7));
}

/* Returns what the instruction writes, as in the tables. */
static char take_opcode(struct reading *reading)
{
    unsigned opcode = *reading->next++;

    /* In 32-bit code these are les, lds and bound, unless the next byte could not name memory. */
    if ((opcode == 0xc4 || opcode == 0xc5 || opcode == EVEX) &&
        (reading->word_size == 8 || *reading->next >= 0xc0))
        return take_vector_opcode(reading, opcode);
    reading->opcode = opcode;
    if (opcode == 0x90 && (reading->rex & REX_B)) /* not nop, but xchg with r8 */
        return 'o';
    if (opcode != 0x0f)
        return one_byte_writes[opcode];
    opcode = *reading->next++;
    reading->opcode = TWO_BYTE | opcode;
    if (opcode != 0x38 && opcode != 0x3a)
        return two_byte_writes[opcode];
    reading->opcode = THREE_BYTE | opcode;

    unsigned third = *reading->next++;

    if (opcode == 0x38)
        return third >= 0xf0 ? 'r' : 'c';
    return writes_in_map_3a(reading, third);
}

bool x86_read_effect(const uint8_t *code, unsigned word_size, const uint8_t *numbers,
                     struct instruction_effect *effect)
{
    struct reading reading = {
        .next = code, .word_size = word_size, .numbers = numbers, .effect = effect, .base = NO_BASE};

    take_prefixes(&reading);

    char writes = take_opcode(&reading);

    if (is_among(writes, "mMrRxXcg") || reading.opcode == (TWO_BYTE | 0x1f))
        take_operands(&reading);
    reading.immediate = take_signed(&reading, immediate_size(&reading));
    effect->size = reading.next - code;
    if (note_word_move(&reading))
        return true;
    if (writes == 'g')
        writes = note_group(&reading);
    if (writes == 'f')
        note_flow(&reading);
    else
        note_writes(&reading, writes);
    return writes != '?';
}
