#include "unwinders/builtin/cfi_row.h"

#include "unwinders/builtin/dwarf_constants.h"

/* The top two bits of an instruction may name it, and then the rest is its first operand. */
#define PRIMARY_MASK 0xc0

/* The pseudo-register that says whether the return address is signed (Arm's DWARF supplement). */
#define RA_SIGN_STATE 34

struct row_state {
    struct row row;
    /* Kept under a CFA expression too, as libgcc and GDB do: hand-written CFI goes back to them. */
    uint64_t cfa_register;
    int64_t cfa_offset;
};

struct machine {
    const struct arch *arch;
    const struct fde *fde;
    struct cursor cursor;
    uint64_t address;
    uint64_t location;
    uint64_t next_location; /* the first one past `address`, once it has been met */
    bool is_done;
    int64_t deepest_offset;
    struct row_state *state; /* the top of `states` */
    struct row initial;      /* only its rules */
    struct row_state states[MAX_REMEMBERED_STATES + 1];
};

static void copy_rules(struct row *to, const struct row *from)
{
    to->columns = from->columns;
    for (uint64_t left = from->columns; left; left &= left - 1)
        to->rules[__builtin_ctzll(left)] = from->rules[__builtin_ctzll(left)];
}

static uint16_t narrow_register(const struct machine *machine, uint64_t dwarf)
{
    uint64_t number = arch_number_of_dwarf(machine->arch, dwarf);

    return number < UINT16_MAX ? number : UINT16_MAX;
}

/* Returns COLUMN_COUNT for a register whose rules are dropped. */
static inline unsigned column_of(const struct machine *machine, uint64_t dwarf)
{
    const struct arch_register *entry = arch_register_by_dwarf(machine->arch, dwarf);

    if (entry)
        return entry->number;
    return dwarf == machine->fde->cie.return_column ? SPARE_COLUMN : COLUMN_COUNT;
}

static inline void set_rule(struct machine *machine, uint64_t number, struct rule rule)
{
    unsigned column = column_of(machine, number);

    if (column < COLUMN_COUNT)
        row_set_rule(&machine->state->row, column, rule);
    else if (number == RA_SIGN_STATE && machine->arch->signs_return_addresses)
        machine->state->row.is_return_signed = true; /* stripping an unsigned address is harmless */
}

static void restore_rule(struct machine *machine, uint64_t number)
{
    unsigned column = column_of(machine, number);

    if (column == COLUMN_COUNT)
        return;
    if (machine->initial.columns & column_bit(column))
        row_set_rule(&machine->state->row, column, machine->initial.rules[column]);
    else
        machine->state->row.columns &= ~column_bit(column);
}

static int64_t factored(const struct machine *machine, uint64_t operand)
{
    return (int64_t)(operand * (uint64_t)machine->fde->cie.data_alignment);
}

static void set_offset_rule(struct machine *machine, uint64_t number, enum rule_kind kind, uint64_t operand)
{
    set_rule(machine, number, (struct rule){.kind = kind, .offset = factored(machine, operand)});
}

static struct rule read_expression(struct cursor *cursor, enum rule_kind kind)
{
    uint64_t length = cursor_uleb128(cursor);
    struct rule rule = {.kind = kind, .length = length, .offset = cursor_offset(cursor)};

    if (length > UINT32_MAX || !cursor_bytes(cursor, length))
        cursor_fail(cursor, "an expression is longer than its entry");
    return rule;
}

static void move_to(struct machine *machine, uint64_t location)
{
    if (location < machine->location) {
        cursor_fail(&machine->cursor, "the location moves backwards");
    } else if (location > machine->address) {
        machine->next_location = location;
        machine->is_done = true;
    } else {
        machine->location = location;
        if (machine->state->cfa_offset > machine->deepest_offset)
            machine->deepest_offset = machine->state->cfa_offset;
    }
}

static void advance(struct machine *machine, uint64_t delta)
{
    move_to(machine, machine->location + delta * machine->fde->cie.code_alignment);
}

static void set_location(struct machine *machine)
{
    const struct fde *fde = machine->fde;

    cursor_bytes(&machine->cursor, fde->cie.segment_size);
    move_to(machine, cfi_read_pointer(fde->section, &machine->cursor, fde->cie.pointer_encoding,
                                      fde->cie.address_size, fde->start));
}

/*
 * The CFA is remembered with the registers: DWARF's wording leaves it out, but every compiler relies on it.
 */
static void remember_state(struct machine *machine)
{
    struct row_state *from = machine->state, *to = from + 1;

    if (from == &machine->states[MAX_REMEMBERED_STATES]) {
        cursor_fail(&machine->cursor, "more than 64 states are remembered at once");
        return;
    }
    copy_rules(&to->row, &from->row);
    to->row.cfa = from->row.cfa;
    to->row.is_return_signed = from->row.is_return_signed;
    to->cfa_register = from->cfa_register;
    to->cfa_offset = from->cfa_offset;
    machine->state = to;
}

static void restore_state(struct machine *machine)
{
    if (machine->state == machine->states)
        cursor_fail(&machine->cursor, "DW_CFA_restore_state has no state to restore");
    else
        machine->state--;
}

static bool run_cfa_instruction(struct machine *machine, uint8_t opcode)
{
    struct cursor *cursor = &machine->cursor;
    struct row_state *state = machine->state;

    switch (opcode) {
    case DW_CFA_def_cfa:
        state->cfa_register = cursor_uleb128(cursor);
        state->cfa_offset = cursor_uleb128(cursor);
        break;
    case DW_CFA_def_cfa_sf:
        state->cfa_register = cursor_uleb128(cursor);
        state->cfa_offset = factored(machine, cursor_sleb128(cursor));
        break;
    case DW_CFA_def_cfa_register:
        state->cfa_register = cursor_uleb128(cursor);
        break;
    case DW_CFA_def_cfa_offset:
        state->cfa_offset = cursor_uleb128(cursor);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        state->cfa_offset = factored(machine, cursor_sleb128(cursor));
        return true;
    case DW_CFA_def_cfa_expression:
        state->row.cfa = read_expression(cursor, RULE_VAL_EXPRESSION);
        return true;
    default:
        return false;
    }
    state->row.cfa.kind = RULE_REGISTER;
    return true;
}

/* The instructions whose first operand is a register. */
static void run_register_instruction(struct machine *machine, uint8_t opcode)
{
    struct cursor *cursor = &machine->cursor;
    struct cursor before = *cursor;
    uint64_t number = cursor_uleb128(cursor);

    switch (opcode) {
    case DW_CFA_offset_extended:
        set_offset_rule(machine, number, RULE_OFFSET, cursor_uleb128(cursor));
        break;
    case DW_CFA_offset_extended_sf:
        set_offset_rule(machine, number, RULE_OFFSET, cursor_sleb128(cursor));
        break;
    case DW_CFA_GNU_negative_offset_extended:
        set_offset_rule(machine, number, RULE_OFFSET, -cursor_uleb128(cursor));
        break;
    case DW_CFA_val_offset:
        set_offset_rule(machine, number, RULE_VAL_OFFSET, cursor_uleb128(cursor));
        break;
    case DW_CFA_val_offset_sf:
        set_offset_rule(machine, number, RULE_VAL_OFFSET, cursor_sleb128(cursor));
        break;
    case DW_CFA_restore_extended:
        restore_rule(machine, number);
        break;
    case DW_CFA_undefined:
        set_rule(machine, number, (struct rule){.kind = RULE_UNDEFINED});
        break;
    case DW_CFA_same_value:
        set_rule(machine, number, (struct rule){.kind = RULE_SAME_VALUE});
        break;
    case DW_CFA_register:
        set_rule(
            machine, number,
            (struct rule){.kind = RULE_REGISTER, .base = narrow_register(machine, cursor_uleb128(cursor))});
        break;
    case DW_CFA_expression:
        set_rule(machine, number, read_expression(cursor, RULE_EXPRESSION));
        break;
    case DW_CFA_val_expression:
        set_rule(machine, number, read_expression(cursor, RULE_VAL_EXPRESSION));
        break;
    default:
        *cursor = before;
        cursor_fail(cursor, "a call frame instruction is unknown");
    }
}

static void set_signing(struct machine *machine, bool is_signed)
{
    if (!machine->arch->signs_return_addresses)
        cursor_fail(&machine->cursor, "a call frame instruction belongs to another architecture");
    machine->state->row.is_return_signed = is_signed;
}

static void run_extended_instruction(struct machine *machine, uint8_t opcode)
{
    struct cursor *cursor = &machine->cursor;

    switch (opcode) {
    case DW_CFA_nop:
        break;
    case DW_CFA_set_loc:
        set_location(machine);
        break;
    case DW_CFA_advance_loc1:
        advance(machine, cursor_u8(cursor));
        break;
    case DW_CFA_advance_loc2:
        advance(machine, cursor_u16(cursor));
        break;
    case DW_CFA_advance_loc4:
        advance(machine, cursor_u32(cursor));
        break;
    case DW_CFA_MIPS_advance_loc8:
        advance(machine, cursor_u64(cursor));
        break;
    case DW_CFA_remember_state:
        remember_state(machine);
        break;
    case DW_CFA_restore_state:
        restore_state(machine);
        break;
    case DW_CFA_GNU_args_size: /* matters only when landing in an exception handler */
        cursor_uleb128(cursor);
        break;
    case DW_CFA_AARCH64_negate_ra_state:
    case DW_CFA_AARCH64_negate_ra_state_with_pc:
        set_signing(machine, !machine->state->row.is_return_signed);
        break;
    case DW_CFA_AARCH64_set_ra_state:
        set_signing(machine, cursor_uleb128(cursor) != 0);
        cursor_sleb128(cursor); /* where it was signed, which matters only to authenticate it */
        break;
    default:
        if (!run_cfa_instruction(machine, opcode))
            run_register_instruction(machine, opcode);
    }
}

static bool run(struct machine *machine, size_t start, size_t end)
{
    struct cursor *cursor = &machine->cursor;

    *cursor = cfi_section_part(machine->fde->section, start, end);
    while (cursor_left(cursor) && !machine->is_done) {
        uint8_t opcode = cursor_u8(cursor);
        uint8_t operand = opcode & ~PRIMARY_MASK;

        switch (opcode & PRIMARY_MASK) {
        case DW_CFA_advance_loc:
            advance(machine, operand);
            break;
        case DW_CFA_offset:
            set_offset_rule(machine, operand, RULE_OFFSET, cursor_uleb128(cursor));
            break;
        case DW_CFA_restore:
            restore_rule(machine, operand);
            break;
        default:
            run_extended_instruction(machine, opcode);
        }
    }
    return cursor_ok(cursor);
}

static void copy_result(const struct machine *machine, struct row *row)
{
    const struct row_state *state = machine->state;

    copy_rules(row, &state->row);
    row->start = machine->location;
    row->end = machine->next_location;
    row->cfa = state->row.cfa;
    if (row->cfa.kind == RULE_REGISTER)
        row->cfa = (struct rule){.kind = RULE_REGISTER,
                                 .base = narrow_register(machine, state->cfa_register),
                                 .offset = state->cfa_offset};
    row->return_column = column_of(machine, machine->fde->cie.return_column);
    row->deepest_offset = machine->deepest_offset;
    row->is_signal_frame = machine->fde->cie.is_signal_frame;
    row->is_return_signed = state->row.is_return_signed;
}

bool cfi_find_row(const struct arch *arch, const struct fde *fde, uint64_t address, struct row *row,
                  struct cursor *fault)
{
    struct machine machine; /* not zeroed as a whole: it is large, and most of it is never used */

    machine.arch = arch;
    machine.fde = fde;
    machine.address = address;
    machine.location = fde->start;
    machine.next_location = UINT64_MAX;
    machine.is_done = false;
    machine.deepest_offset = 0;
    machine.initial.columns = 0;
    machine.state = machine.states;
    machine.state->row.columns = 0;
    machine.state->row.cfa = (struct rule){.kind = RULE_UNDEFINED};
    machine.state->row.is_return_signed = false;
    machine.state->cfa_register = UINT64_MAX;
    machine.state->cfa_offset = 0;

    bool is_sound = run(&machine, fde->cie.instructions, fde->cie.instructions_end);

    copy_rules(&machine.initial, &machine.state->row);
    if (!is_sound || !run(&machine, fde->instructions, fde->instructions_end)) {
        *fault = machine.cursor;
        return false;
    }
    if (!fde_covers(fde, machine.next_location))
        machine.next_location = fde->start + fde->size;
    copy_result(&machine, row);
    return true;
}
