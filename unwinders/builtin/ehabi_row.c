#include "unwinders/builtin/ehabi_row.h"

#include <elf.h>

#define EXIDX_CANTUNWIND 1
#define OPCODE_FINISH 0xb0

enum {
    SP = 13,
    LR,
    PC
};

/* Opcodes are packed into words, from each word's top byte down. */
struct opcodes {
    struct cursor words;
    uint32_t word;
    unsigned bytes_left, words_left;
};

static unsigned next_opcode(struct opcodes *opcodes)
{
    if (!opcodes->bytes_left) {
        if (!opcodes->words_left)
            return OPCODE_FINISH;
        opcodes->word = cursor_u32(&opcodes->words);
        opcodes->words_left--;
        opcodes->bytes_left = 4;
    }
    return opcodes->word >> 8 * --opcodes->bytes_left & 0xff;
}

static uint32_t add_prel31(uint64_t place, uint32_t word)
{
    return place + (word & 0x40000000 ? word | 0x80000000 : word & 0x7fffffff);
}

/* The cursor is at the entry's second word, or at its part of .ARM.extab. */
static struct opcodes open_opcodes(struct cursor words)
{
    struct opcodes opcodes = {.word = cursor_u32(&words), .bytes_left = 3};
    unsigned model = opcodes.word >> 24;

    if (model < 0x80) { /* the address of a personality routine, which is taken to be like GCC's */
        opcodes.word = cursor_u32(&words);
        opcodes.words_left = opcodes.word >> 24;
    } else if (model == 0x81 || model == 0x82) {
        opcodes.words_left = opcodes.word >> 16 & 0xff;
        opcodes.bytes_left = 2;
    } else if (model != 0x80) {
        cursor_fail(&words, "the personality routine is a reserved one");
    }
    opcodes.words = words;
    return opcodes;
}

/* While the opcodes run, the row's CFA is the virtual SP. */
static void pop_registers(struct row *row, unsigned mask)
{
    for (; mask; mask &= mask - 1) {
        row_set_rule(
            row, __builtin_ctz(mask),
            (struct rule){.kind = RULE_AT_REGISTER, .base = row->cfa.base, .offset = row->cfa.offset});
        row->cfa.offset += 4;
    }
}

static uint32_t read_uleb128(struct opcodes *opcodes)
{
    uint32_t value = 0;

    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint32_t byte = next_opcode(opcodes);

        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* How far an opcode that pops no core register moves the virtual SP; 0 if it is spare. */
static int64_t bytes_skipped(unsigned opcode, struct opcodes *opcodes)
{
    int64_t count = (opcode & 7) + 1;

    switch (opcode) {
    case 0x00 ... 0x3f:
        return 4 + 4 * (int64_t)opcode;
    case 0x40 ... 0x7f:
        return -4 - 4 * (int64_t)(opcode - 0x40);
    case 0xb2:
        return 0x204 + 4 * (int64_t)read_uleb128(opcodes);
    case 0xb3:
        return 12 + 8 * (int64_t)(next_opcode(opcodes) & 15);
    case 0xb8 ... 0xbf:
        return 4 + 8 * count;
    case 0xc0 ... 0xc5:
    case 0xd0 ... 0xd7:
        return 8 * count;
    case 0xc6:
    case 0xc8 ... 0xc9:
        return 8 + 8 * (int64_t)(next_opcode(opcodes) & 15);
    case 0xc7:
        count = next_opcode(opcodes);
        return count < 16 ? 4 * __builtin_popcount(count) : 0;
    default:
        return 0;
    }
}

static enum cfi_search run_opcode(unsigned opcode, struct opcodes *opcodes, struct row *row)
{
    unsigned low = opcode & 15, mask = 0;

    /* An SP that was popped, or a base that was, would need a load for each further slot. */
    if (row->columns & column_bit(SP))
        return CFI_DAMAGED;
    if (opcode >> 4 == 0x9) {
        row->cfa = (struct rule){.kind = RULE_REGISTER, .base = low};
        return low == SP || low == PC || row->columns & column_bit(low) ? CFI_DAMAGED : CFI_FOUND;
    }
    if (opcode >> 4 == 0x8) {
        mask = low << 12 | next_opcode(opcodes) << 4;
        if (!mask)
            return CFI_ABSENT; /* it refuses to be unwound */
    } else if (opcode >> 4 == 0xa) {
        mask = (0xff0 >> (7 - (low & 7)) & 0xff0) | (low & 8 ? 1u << LR : 0);
    } else if (opcode == 0xb1) {
        mask = next_opcode(opcodes);
        if (!mask || mask > 15)
            return CFI_DAMAGED;
    } else {
        int64_t skipped = bytes_skipped(opcode, opcodes);

        row->cfa.offset += skipped;
        return skipped ? CFI_FOUND : CFI_DAMAGED;
    }
    pop_registers(row, mask);
    return CFI_FOUND;
}

static void finish_row(struct row *row)
{
    row->return_column = row->columns & column_bit(PC) ? PC : LR;
    row->is_signal_frame = row->columns == 0xffff;
    if (row->columns & column_bit(SP)) {
        row->cfa = row->rules[SP];
        return;
    }
    for (uint64_t left = row->columns; left; left &= left - 1) {
        const struct rule *rule = &row->rules[__builtin_ctzll(left)];

        if (rule->base == row->cfa.base)
            row_set_rule(row, rule->column,
                         (struct rule){.kind = RULE_OFFSET, .offset = rule->offset - row->cfa.offset});
    }
}

static enum cfi_search read_row(struct cursor words, struct row *row, struct cursor *damage)
{
    struct opcodes opcodes = open_opcodes(words);
    enum cfi_search result = CFI_FOUND;

    row_start(row, (struct rule){.kind = RULE_REGISTER, .base = SP}, LR);
    for (unsigned opcode; result == CFI_FOUND && (opcode = next_opcode(&opcodes)) != OPCODE_FINISH;)
        result = run_opcode(opcode, &opcodes, row);
    if (result == CFI_DAMAGED)
        cursor_fail(&opcodes.words, "an unwinding instruction is spare, or cannot be followed");
    finish_row(row);
    *damage = opcodes.words;
    return cursor_ok(damage) ? result : CFI_DAMAGED;
}

static uint32_t function_of_entry(const struct elf_image *image, const struct elf_segment *index,
                                  size_t entry)
{
    uint32_t word = load_unsigned(image->bytes + index->offset + 8 * entry, 4, image->is_big_endian);

    return add_prel31(index->address + 8 * entry, word) & ~1u;
}

enum cfi_search ehabi_find_row(const struct elf_image *image, uint64_t address, struct row *row,
                               struct cursor *damage)
{
    struct elf_segment index;

    if (!elf_find_segment(image, PT_ARM_EXIDX, &index) || index.size < 8 ||
        function_of_entry(image, &index, 0) > address)
        return CFI_ABSENT;

    size_t count = index.size / 8, entry = 0;

    for (size_t span = count; span > 1; span -= span / 2)
        if (function_of_entry(image, &index, entry + span / 2) <= address)
            entry += span / 2;

    struct cursor words = elf_cursor(image, image->bytes + index.offset, 8 * entry + 8, ".ARM.exidx");

    cursor_seek(&words, 8 * entry + 4);

    uint32_t word = load_unsigned(words.next, 4, image->is_big_endian);

    if (word == EXIDX_CANTUNWIND)
        return CFI_ABSENT;
    if (!(word >> 31))
        words = elf_cursor_at(image, add_prel31(index.address + 8 * entry + 4, word), ".ARM.extab");
    row->start = function_of_entry(image, &index, entry);
    row->end = entry + 1 < count ? function_of_entry(image, &index, entry + 1) : UINT32_MAX;
    return read_row(words, row, damage);
}
