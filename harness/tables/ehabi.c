/* Rows from .ARM.exidx and .ARM.extab: the Exception Handling ABI for the Arm Architecture, sections 6, 7
 * and 10. */
#include <elf.h>
#include <glib.h>

#include "harness/tables/format.h"

#define ENTRY_SIZE 8
#define CANNOT_UNWIND 1
#define IS_COMPACT 0x80000000u
#define MAX_OPCODE_BYTES (3 + 4 * 255)
#define FINISH 0xb0

enum {
    R4 = 4,
    SP = 13,
    LR,
    PC,
    CORE_REGISTERS
};

struct ehabi {
    Elf *file;
    uint64_t address;
    struct cursor index;
};

/* A register plus an offset; or with `is_loaded`, the word there plus an addend. */
struct place {
    unsigned base;
    int64_t offset, addend;
    bool is_loaded;
};

/* The virtual registers, in terms of the real ones. */
struct machine {
    struct place vsp;
    unsigned popped;
    struct place slots[CORE_REGISTERS];
};

static void *open_ehabi(Elf *file, const struct arch *arch)
{
    struct ehabi table = {.file = file};

    if (!arch->has_ehabi ||
        !table_find_section(file, arch, ".ARM.exidx", PT_ARM_EXIDX, &table.address, &table.index))
        return NULL;
    return g_memdup2(&table, sizeof table);
}

static uint32_t index_word(const struct ehabi *table, size_t offset)
{
    struct cursor index = table->index;

    cursor_seek(&index, offset);
    return cursor_u32(&index);
}

/* The word is a distance of 31 bits from itself. */
static uint32_t index_address(const struct ehabi *table, size_t offset)
{
    return table->address + offset + ((int32_t)(index_word(table, offset) << 1) >> 1);
}

/*
 * Returns how many there are, or 0 if they cannot be read. The data of any other personality routine than the
 * three compact ones is taken to start as that of GCC's and LLVM's does.
 */
static size_t collect_opcodes(const struct ehabi *table, const struct arch *arch, size_t offset,
                              uint8_t *opcodes)
{
    uint32_t word = index_word(table, offset);
    struct cursor rest = cursor_make(NULL, 0, "", "");
    unsigned in_first = 3, more = 0;
    size_t count = 0;

    if (!(word & IS_COMPACT)) {
        rest = table_bytes_at(table->file, arch, index_address(table, offset));
        word = cursor_u32(&rest);
    }
    if (!(word & IS_COMPACT)) {
        word = cursor_u32(&rest);
        more = word >> 24;
    } else if (word >> 24 == 0x81 || word >> 24 == 0x82) {
        in_first = 2;
        more = word >> 16 & 0xff;
    } else if (word >> 24 != 0x80) {
        return 0;
    }
    for (unsigned left = in_first;; left = 4, word = cursor_u32(&rest)) {
        while (left-- > 0)
            opcodes[count++] = word >> 8 * left;
        if (more-- == 0)
            return cursor_ok(&rest) ? count : 0;
    }
}

static void raise_vsp(struct machine *machine, int64_t bytes)
{
    *(machine->vsp.is_loaded ? &machine->vsp.addend : &machine->vsp.offset) += bytes;
}

static bool set_vsp(struct machine *machine, unsigned number)
{
    bool was_popped = machine->popped >> number & 1;

    machine->vsp = was_popped ? machine->slots[number] : (struct place){.base = number};
    if (machine->vsp.is_loaded)
        return false;
    machine->vsp.is_loaded = was_popped;
    return true;
}

static bool pop(struct machine *machine, unsigned registers)
{
    for (unsigned left = registers; left; left &= left - 1) {
        machine->slots[__builtin_ctz(left)] = machine->vsp;
        raise_vsp(machine, 4);
    }
    machine->popped |= registers;
    return registers && (!(registers >> SP & 1) || set_vsp(machine, SP));
}

/* The opcodes from 0xb1 up. Most pop floating-point or vector registers, of which only the size matters. */
static bool run_rare_opcode(struct machine *machine, unsigned opcode, struct cursor *opcodes)
{
    unsigned operand =
        opcode == 0xb1 || opcode == 0xb3 || (opcode >= 0xc6 && opcode <= 0xc9) ? cursor_u8(opcodes) : 0;

    if (opcode == 0xb1)
        return operand < 16 && pop(machine, operand);
    if (opcode == 0xb2)
        raise_vsp(machine, 0x204 + 4 * (int64_t)(uint32_t)cursor_uleb128(opcodes));
    else if (opcode == 0xb3 || opcode == 0xc6 || opcode == 0xc8 || opcode == 0xc9)
        raise_vsp(machine, 8 * ((operand & 15) + 1) + (opcode == 0xb3 ? 4 : 0));
    else if (opcode == 0xc7 && operand && operand < 16)
        raise_vsp(machine, 4 * __builtin_popcount(operand));
    else if ((opcode >= 0xb8 && opcode <= 0xc5) || opcode >> 3 == 0xd0 >> 3)
        raise_vsp(machine, 8 * ((opcode & 7) + 1) + (opcode < 0xc0 ? 4 : 0));
    else
        return false;
    return true;
}

static bool run_opcode(struct machine *machine, unsigned opcode, struct cursor *opcodes)
{
    switch (opcode >> 4) {
    case 0x0 ... 0x7:
        raise_vsp(machine, (opcode & 0x40 ? -4 : 4) * (int64_t)((opcode & 0x3f) + 1));
        return true;
    case 0x8:
        return pop(machine, ((opcode & 15) << 8 | cursor_u8(opcodes)) << R4);
    case 0x9:
        return (opcode & 15) != SP && (opcode & 15) != PC && set_vsp(machine, opcode & 15);
    case 0xa:
        return pop(machine, ((2u << (opcode & 7)) - 1) << R4 | (opcode >> 3 & 1) << LR);
    default:
        return run_rare_opcode(machine, opcode, opcodes);
    }
}

static struct rule rule_of(const struct arch *arch, enum rule_kind kind, struct place place)
{
    if (place.is_loaded)
        return rule_of_loaded_sum(arch, kind, place.base, place.offset, place.addend);
    return (struct rule){.kind = kind, .base = place.base, .offset = place.offset};
}

static struct rule slot_rule(const struct arch *arch, const struct machine *machine, unsigned number)
{
    struct place slot = machine->slots[number];

    if (slot.is_loaded || machine->vsp.is_loaded || slot.base != machine->vsp.base)
        return rule_of(arch, RULE_ADDRESS, slot);
    return (struct rule){.kind = RULE_ADDRESS, .base = BASE_CFA, .offset = slot.offset - machine->vsp.offset};
}

static void fill_row(struct row *row, const struct arch *arch, const struct machine *machine)
{
    unsigned holder = machine->popped >> PC & 1 ? PC : LR;

    row->cfa = rule_of(arch, RULE_VALUE, machine->vsp);
    for (unsigned left = machine->popped & ~(1u << SP | 1u << holder); left; left &= left - 1)
        row->registers[__builtin_ctz(left)] = slot_rule(arch, machine, __builtin_ctz(left));
    if (machine->popped >> holder & 1)
        row->return_address = slot_rule(arch, machine, holder);
    row->return_register = holder;
    /* The format has no mark for a signal frame, but nothing else restores every register. */
    row->is_signal_frame = machine->popped == (1u << CORE_REGISTERS) - 1;
}

static struct row *read_entry(const struct ehabi *table, const struct arch *arch, size_t offset)
{
    uint8_t bytes[MAX_OPCODE_BYTES];
    struct cursor opcodes = cursor_make(bytes, collect_opcodes(table, arch, offset + 4, bytes), "", "");
    struct machine machine = {.vsp.base = SP};
    bool is_sound = cursor_left(&opcodes);

    while (is_sound && cursor_left(&opcodes) && *opcodes.next != FINISH) {
        if (cursor_left(&opcodes) > 1 && opcodes.next[0] == 0x80 && opcodes.next[1] == 0)
            return NULL; /* "refuse to unwind" */
        is_sound = run_opcode(&machine, cursor_u8(&opcodes), &opcodes) && cursor_ok(&opcodes);
    }

    struct row *row = row_create(arch, TABLES_EHABI, RULE_SAME);

    if (is_sound)
        fill_row(row, arch, &machine);
    else
        row->cfa.kind = row->return_address.kind = RULE_MALFORMED;
    return row;
}

/* An entry holds up to the next one. Linkers give code without tables an entry that says it cannot be
 * unwound. */
static struct row *ehabi_row_at(void *data, const struct arch *arch, uint64_t address)
{
    const struct ehabi *table = data;
    size_t count = cursor_left(&table->index) / ENTRY_SIZE, low = 0;

    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;

        if (arch_plain_address(arch, index_address(table, middle * ENTRY_SIZE), 0) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0 || index_word(table, low * ENTRY_SIZE - 4) == CANNOT_UNWIND)
        return NULL;

    struct row *row = read_entry(table, arch, (low - 1) * ENTRY_SIZE);

    if (row) {
        row->start = arch_plain_address(arch, index_address(table, (low - 1) * ENTRY_SIZE), 0);
        row->end =
            low < count ? arch_plain_address(arch, index_address(table, low * ENTRY_SIZE), 0) : UINT32_MAX;
    }
    return row;
}

const struct table_format ehabi_format = {open_ehabi, ehabi_row_at, g_free, NULL};
