#include "harness/tables/entry.h"

#include <dwarf.h>

#define PRIMARY_OPCODE_MASK 0xc0
#define MAX_REMEMBERED 64
/* libdw allocates a rule for every column up to the highest that a program names. */
#define MAX_COLUMN 8192

/* DWARF 5, section 7.24: 'r' is a column, 'n' another LEB128, 'b' a block, and a digit that many bytes. */
static const char *const operands[DW_CFA_high_user + 1] = {
    [DW_CFA_set_loc] = "4",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "rn",
    [DW_CFA_restore_extended] = "r",
    [DW_CFA_undefined] = "r",
    [DW_CFA_same_value] = "r",
    [DW_CFA_register] = "rn",
    [DW_CFA_def_cfa] = "nn",
    [DW_CFA_def_cfa_register] = "n",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_expression] = "rb",
    [DW_CFA_offset_extended_sf] = "rn",
    [DW_CFA_def_cfa_sf] = "nn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "rn",
    [DW_CFA_val_offset_sf] = "rn",
    [DW_CFA_val_expression] = "rb",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "rn",
};

void skip_cfa_operands(struct cursor *cursor, uint8_t opcode)
{
    if ((opcode & PRIMARY_OPCODE_MASK) == DW_CFA_offset)
        cursor_uleb128(cursor);
    if (opcode & PRIMARY_OPCODE_MASK)
        return;
    for (const char *operand = operands[opcode] ?: ""; *operand; operand++) {
        if (*operand == 'n' || *operand == 'r')
            cursor_uleb128(cursor);
        else
            cursor_bytes(cursor, *operand == 'b' ? cursor_uleb128(cursor) : (uint64_t)(*operand - '0'));
    }
}

uint64_t read_encoded_pointer(struct cursor *cursor, const struct arch *arch, uint64_t origin,
                              unsigned encoding)
{
    uint64_t place = origin + cursor_offset(cursor), value;
    unsigned form = encoding & 7, base = encoding & 0x70;
    unsigned size = form ? 1u << (form - 1) : arch->word_size;

    if (form > DW_EH_PE_udata8 || base > DW_EH_PE_pcrel)
        return cursor_fail(cursor, "a pointer has an encoding that is not supported");
    if (form == DW_EH_PE_uleb128)
        value = cursor_leb128(cursor, encoding & DW_EH_PE_signed);
    else
        value = encoding & DW_EH_PE_signed ? (uint64_t)cursor_signed(cursor, size)
                                           : cursor_unsigned(cursor, size);
    return value && base ? arch_word(arch, place + value) : value;
}

/* An offset of the CFA replaces the last one, so it is kept apart from the history of all else. */
struct scan_state {
    struct entry_note note;
    uint64_t rules, cfa_offset;
};

struct scan {
    const struct table_entry *entry;
    const struct arch *arch;
    struct scan_state now;
    uint64_t initially_undefined;
    size_t depth;
    struct scan_state remembered[MAX_REMEMBERED];
    GArray *notes;
    uint64_t last_address; /* the scan ends with its row */
    struct entry_usage usage;
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static void advance(struct scan *scan, uint64_t address)
{
    scan->now.note.history = mix(mix(scan->now.rules, 0), scan->now.cfa_offset);
    g_array_append_val(scan->notes, scan->now.note);
    scan->now.note.address = address;
}

static void note_history(struct scan *scan, const uint8_t *operation, const uint8_t *end)
{
    bool is_offset = *operation == DW_CFA_def_cfa_offset || *operation == DW_CFA_def_cfa_offset_sf;
    uint64_t *hash = is_offset ? &scan->now.cfa_offset : &scan->now.rules;

    if (is_offset || *operation == DW_CFA_def_cfa || *operation == DW_CFA_def_cfa_sf)
        scan->now.cfa_offset = 0;
    for (; operation < end; operation++)
        *hash = mix(*hash, *operation + 1);
}

static void note_rule(struct scan *scan, struct cursor *program, uint64_t column, unsigned opcode)
{
    uint64_t bit = register_bit(arch_number_of_dwarf(scan->arch, column));

    if (column > MAX_COLUMN)
        cursor_fail(program, "no register has that number");
    scan->usage.has_foreign_column[opcode] |= !arch_register_by_dwarf(scan->arch, column);
    scan->now.note.undefined &= ~bit;
    if (opcode == DW_CFA_undefined)
        scan->now.note.undefined |= bit;
    else if (opcode == DW_CFA_restore || opcode == DW_CFA_restore_extended)
        scan->now.note.undefined |= bit & scan->initially_undefined;
}

static void change_depth(struct scan *scan, struct cursor *program, bool remembers)
{
    if (scan->depth == (remembers ? MAX_REMEMBERED : 0)) {
        cursor_fail(program, "the remembered states do not nest");
    } else if (remembers) {
        scan->remembered[scan->depth++] = scan->now;
        scan->usage.most_remembered = MAX(scan->usage.most_remembered, scan->depth);
    } else {
        struct entry_note note = scan->now.note;

        scan->now = scan->remembered[--scan->depth];
        scan->now.note.address = note.address;
        scan->now.note.arguments_size = note.arguments_size;
    }
}

/* For an operation that changes the row. `operand` is just past its opcode. */
static void change_row(struct scan *scan, struct cursor *program, uint8_t opcode, struct cursor operand)
{
    uint8_t primary = opcode & PRIMARY_OPCODE_MASK;

    note_history(scan, operand.next - 1, program->next);
    if (primary)
        note_rule(scan, program, opcode - primary, primary);
    else if (opcode == DW_CFA_AARCH64_negate_ra_state && scan->arch->signs_return_addresses)
        scan->now.note.is_return_signed = !scan->now.note.is_return_signed;
    else if (!operands[opcode])
        cursor_fail(program, "an opcode is unknown");
    else if (*operands[opcode] == 'r')
        note_rule(scan, program, cursor_uleb128(&operand), opcode);
}

static bool run_program(struct scan *scan, const uint8_t *bytes, size_t size)
{
    const struct table_entry *entry = scan->entry;
    struct cursor program = cursor_in_order(cursor_make(bytes, size, "", ""), scan->arch->is_big_endian);

    while (cursor_left(&program) && scan->now.note.address <= scan->last_address) {
        uint8_t opcode = cursor_u8(&program);
        uint64_t address = scan->now.note.address;
        struct cursor operand = program;

        scan->usage.has_opcode[opcode & PRIMARY_OPCODE_MASK ?: opcode] = true;
        if (opcode == DW_CFA_set_loc) {
            advance(scan, read_encoded_pointer(&program, scan->arch, entry->program_address,
                                               entry->pointer_encoding));
            continue;
        }
        skip_cfa_operands(&program, opcode);
        if ((opcode & PRIMARY_OPCODE_MASK) == DW_CFA_advance_loc)
            advance(scan, address + (uint64_t)(opcode - DW_CFA_advance_loc) * entry->code_alignment);
        else if (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4)
            advance(scan,
                    address + cursor_unsigned(&operand, *operands[opcode] - '0') * entry->code_alignment);
        else if (opcode == DW_CFA_remember_state || opcode == DW_CFA_restore_state)
            change_depth(scan, &program, opcode == DW_CFA_remember_state);
        else if (opcode == DW_CFA_GNU_args_size)
            scan->now.note.arguments_size = cursor_uleb128(&operand);
        else if (opcode != DW_CFA_nop)
            change_row(scan, &program, opcode, operand);
    }
    return cursor_ok(&program);
}

static bool run_programs(struct scan *scan)
{
    const struct table_entry *entry = scan->entry;

    /* Where the CIE's program lies stands for all that it says. */
    scan->now = (struct scan_state){.note.address = entry->start, .rules = (uintptr_t)entry->initial_program};

    bool is_sound = run_program(scan, entry->initial_program, entry->initial_size);

    scan->initially_undefined = scan->now.note.undefined;
    return is_sound && run_program(scan, entry->program, entry->program_size);
}

bool entry_read_notes(const struct table_entry *entry, const struct arch *arch, GArray *notes)
{
    struct scan scan = {.entry = entry, .arch = arch, .notes = notes, .last_address = UINT64_MAX};

    g_array_set_size(notes, 0);

    bool is_sound = run_programs(&scan);

    advance(&scan, 0);
    for (guint i = 1; i < notes->len; i++)
        is_sound &= g_array_index(notes, struct entry_note, i).address >=
                    g_array_index(notes, struct entry_note, i - 1).address;
    return is_sound;
}

void entry_read_usage(const struct table_entry *entry, const struct arch *arch, uint64_t address,
                      struct entry_usage *usage)
{
    g_autoptr(GArray) notes = g_array_new(FALSE, FALSE, sizeof(struct entry_note));
    struct scan scan = {.entry = entry, .arch = arch, .notes = notes, .last_address = address};

    run_programs(&scan);
    *usage = scan.usage;
    usage->note = scan.now.note;
}
