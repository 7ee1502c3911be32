#include "unwinders/builtin/cfi_row.h"

#include "unwinders/builtin/dwarf_constants.h"

/* The top two bits of an instruction may name it, and then the rest is its first operand. */
#define PRIMARY_MASK 0xc0

/* The pseudo-register that says whether the return address is signed (Arm's DWARF supplement). */
#define RA_SIGN_STATE 34

/* What a row has besides the rules for its registers. */
struct row_state {
    uint64_t columns;
    uint64_t overwritten; /* the columns whose remembered rules have been put aside */
    bool is_return_signed;
    /* Kept under a CFA expression too, as libgcc and GDB do: hand-written CFI goes back to them. */
    uint64_t cfa_register;
    int64_t cfa_offset;
};

/* Most epilogues overwrite no rule, so a rule is copied here only when that happens. */
struct remembered_state {
    struct row_state state;
    struct rule cfa;
    struct rule rules[COLUMN_COUNT];
};

/* It has no array in it, so that the compiler can keep it in registers. */
struct machine {
    const struct arch *arch;
    const struct fde *fde;
    struct cursor cursor;
    uint64_t address;
    uint64_t location;
    uint64_t next_location; /* the first one past `address`, once it has been met */
    bool is_done;
    bool has_met_epilogue;
    int64_t deepest_offset;
    struct row_state state;
    struct row *row;     /* holds the rules */
    struct row *initial; /* only its rules */
    struct remembered_state *remembered;
    size_t depth;
};

static void copy_rules(struct rule *to, const struct rule *from, uint64_t columns)
{
    for (; columns; columns &= columns - 1)
        to[__builtin_ctzll(columns)] = from[__builtin_ctzll(columns)];
}

static void put_rule(struct machine *machine, unsigned column, struct rule rule)
{
    if (machine->depth && !(machine->state.overwritten & column_bit(column))) {
        machine->remembered[machine->depth - 1].rules[column] = machine->row->rules[column];
        machine->state.overwritten |= column_bit(column);
    }
    rule.column = column;
    machine->row->rules[column] = rule;
    machine->state.columns |= column_bit(column);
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
        put_rule(machine, column, rule);
    else if (number == RA_SIGN_STATE && machine->arch->signs_return_addresses)
        machine->state.is_return_signed = true; /* stripping an unsigned address is harmless */
}

static void restore_rule(struct machine *machine, uint64_t number)
{
    unsigned column = column_of(machine, number);

    if (column == COLUMN_COUNT)
        return;
    if (machine->initial->columns & column_bit(column))
        put_rule(machine, column, machine->initial->rules[column]);
    else
        machine->state.columns &= ~column_bit(column);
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

/* Notes how the frame's size has changed with the row that is now complete. */
static void note_depth(struct machine *machine)
{
    const struct row_state *state = &machine->state;

    if (state->cfa_offset > machine->deepest_offset)
        machine->deepest_offset = state->cfa_offset;
    else if (!machine->has_met_epilogue && state->cfa_offset < machine->deepest_offset)
        machine->has_met_epilogue = column_of(machine, state->cfa_register) == arch_sp(machine->arch);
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
        note_depth(machine);
    }
}

static void advance(struct machine *machine, uint64_t delta)
{
    move_to(machine, machine->location + delta * machine->fde->cie.code_alignment);
}

static void set_location(struct machine *machine)
{
    const struct fde *fde = machine->fde;
    struct cursor cursor = machine->cursor; /* a copy, since the machine's address must not leave this file */

    cursor_bytes(&cursor, fde->cie.segment_size);

    uint64_t location =
        cfi_read_pointer(fde->section, &cursor, fde->cie.pointer_encoding, fde->cie.address_size, fde->start);

    machine->cursor = cursor;
    move_to(machine, location);
}

/*
 * The CFA is remembered with the registers: DWARF's wording leaves it out, but every compiler relies on it.
 */
static void remember_state(struct machine *machine)
{
    if (machine->depth == MAX_REMEMBERED_STATES) {
        cursor_fail(&machine->cursor, "more than 64 states are remembered at once");
        return;
    }

    struct remembered_state *remembered = &machine->remembered[machine->depth++];

    remembered->state = machine->state;
    remembered->cfa = machine->row->cfa;
    machine->state.overwritten = 0;
}

static void restore_state(struct machine *machine)
{
    if (!machine->depth) {
        cursor_fail(&machine->cursor, "DW_CFA_restore_state has no state to restore");
        return;
    }

    const struct remembered_state *remembered = &machine->remembered[--machine->depth];

    copy_rules(machine->row->rules, remembered->rules, machine->state.overwritten);
    machine->row->cfa = remembered->cfa;
    machine->state = remembered->state;
}

static bool run_cfa_instruction(struct machine *machine, uint8_t opcode)
{
    struct cursor *cursor = &machine->cursor;
    struct row_state *state = &machine->state;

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
        machine->row->cfa = read_expression(cursor, RULE_VAL_EXPRESSION);
        return true;
    default:
        return false;
    }
    machine->row->cfa.kind = RULE_REGISTER;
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
    machine->state.is_return_signed = is_signed;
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
        set_signing(machine, !machine->state.is_return_signed);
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

        /* This is every other instruction on x86, and is spared the jump through a table. */
        if (opcode == DW_CFA_def_cfa_offset) {
            run_cfa_instruction(machine, DW_CFA_def_cfa_offset);
            continue;
        }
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

static void finish_row(struct machine *machine, struct row *row)
{
    const struct fde *fde = machine->fde;

    row->columns = machine->state.columns;
    row->start = machine->location;
    row->end = fde_covers(fde, machine->next_location) ? machine->next_location : fde->start + fde->size;
    if (row->cfa.kind == RULE_REGISTER)
        row->cfa = (struct rule){.kind = RULE_REGISTER,
                                 .base = narrow_register(machine, machine->state.cfa_register),
                                 .offset = machine->state.cfa_offset};
    row->return_column = column_of(machine, machine->fde->cie.return_column);
    row->deepest_offset = machine->deepest_offset;
    note_depth(machine);
    row->follows_epilogue = machine->has_met_epilogue;
    row->is_signal_frame = fde->cie.is_signal_frame;
    row->is_return_signed = machine->state.is_return_signed;
}

__attribute__((flatten)) bool cfi_find_row(const struct arch *arch, const struct fde *fde, uint64_t address,
                                           struct row *row, struct cursor *fault)
{
    struct remembered_state remembered[MAX_REMEMBERED_STATES]; /* not zeroed: most of it is never used */
    struct row initial;
    struct machine machine = {
        .arch = arch,
        .fde = fde,
        .address = address,
        .location = fde->start,
        .next_location = UINT64_MAX,
        .state = {.cfa_register = UINT64_MAX},
        .row = row,
        .initial = &initial,
        .remembered = remembered,
    };

    initial.columns = 0;
    row->cfa = (struct rule){.kind = RULE_UNDEFINED};

    bool is_sound = run(&machine, fde->cie.instructions, fde->cie.instructions_end);

    initial.columns = machine.state.columns;
    copy_rules(initial.rules, row->rules, initial.columns);
    if (!is_sound || !run(&machine, fde->instructions, fde->instructions_end)) {
        *fault = machine.cursor;
        return false;
    }
    finish_row(&machine, row);
    return true;
}
