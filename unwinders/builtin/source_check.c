/* Holds a row of the tables against the instructions, where the tables are of a kind that is often wrong. */
#include "unwinders/builtin/code_walk.h"
#include "unwinders/builtin/sources.h"

/* A longer row is not read as a whole, but checked at each pc that is sampled. */
#define MAX_READ_ROW_SIZE 16384

static uint64_t written_registers(const struct register_roles *roles, const struct instruction_effect *effect)
{
    uint64_t written = effect->clobbered | (effect->flow == FLOW_CALL ? register_bit(roles->link) : 0);

    for (size_t i = 0; i < effect->move_count; i++)
        if (effect->moves[i].kind != MOVE_STORE)
            written |= register_bit(effect->moves[i].target);
    return written;
}

bool row_misses_change(const struct draft *draft)
{
    const struct register_roles *roles = &draft->space->roles;
    const struct row *row = &draft->row;
    uint64_t steady = register_bit(row->cfa.base) | (preserved_registers(roles) & ~row->columns);
    uint64_t start =
        row->start + draft->mapping->bias + arch_mode_of(draft->space->arch, draft_pc_with_mode(draft));
    uint64_t size = row->end - row->start;
    struct instruction_effect effect;

    if (row->cfa.kind != RULE_REGISTER || row->return_column != usual_return_column(roles))
        return false;
    if (size > MAX_READ_ROW_SIZE)
        return true;
    /* What the last instruction does is for the next row to say. */
    for (uint64_t offset = 0;
         code_read_effect(&draft->code, arch_word(draft->space->arch, start + offset), &effect) &&
         offset + effect.size < size;
         offset += effect.size)
        if (written_registers(roles, &effect) & steady)
            return true;
    return false;
}

static bool have_same_cfa(const struct row *one, const struct row *other)
{
    return one->cfa.base == other->cfa.base && one->cfa.offset == other->cfa.offset;
}

/* Two rows may differ and both be right: one rests on SP and the other on the frame pointer, say. */
static bool contradicts(const struct draft *draft, const struct row *by_code, const struct code_path *path)
{
    const struct register_roles *roles = &draft->space->roles;
    const struct row *row = &draft->row;

    /* The decoders do not follow every way to keep a value, so losing one is no evidence against a rule. */
    if (row_loses_return_address(by_code) && (row->columns & column_bit(row->return_column)))
        return false;
    if (by_code->columns & ~row->columns & preserved_registers(roles))
        return true;
    /* A slot that the prologue has yet to write. Stores are seen only while SP is known. */
    if (path->is_from_entry && !path->loses_sp &&
        (row->columns & ~by_code->columns & preserved_registers(roles)))
        return true;
    if (row->cfa.base == by_code->cfa.base)
        return row->cfa.offset + draft->plan->sp_from_cfa != by_code->cfa.offset;
    /* A register that has its caller's value back no longer points into this frame. */
    return register_bit(row->cfa.base) & roles->callee_saved & path->untouched;
}

/* Any call might not return, so a path through one counts only if a path the other way bears it out. */
static struct code_path find_sure_row(const struct draft *draft, struct row *row)
{
    static const struct code_path none = {.ending = ENDING_NONE};
    const struct arch *arch = draft->space->arch;
    uint64_t pc = draft_pc_with_mode(draft);
    uint64_t entry = arch_word(arch, draft->function_start + draft->mapping->bias) + arch_mode_of(arch, pc);
    struct code_path behind = draft->starts_at_entry ? code_walk_from_entry(draft->space, &draft->code, entry,
                                                                            pc, draft->row.cfa.base, row)
                                                     : none;

    if (behind.ending != ENDING_NONE && !behind.crosses_call)
        return behind;

    struct row by_rest;
    struct code_path ahead =
        code_walk(draft->space, &draft->code, pc, draft->plan->key == KEY_RETURN, &by_rest);

    if (ahead.ending > ENDING_JUMP && !ahead.crosses_call && draft->plan->key == KEY_INTERRUPTED) {
        *row = by_rest;
        return ahead;
    }
    return behind.ending != ENDING_NONE && ahead.ending != ENDING_NONE && have_same_cfa(row, &by_rest)
               ? behind
               : none;
}

bool draft_against_row(struct draft *draft)
{
    struct row row;
    struct code_path path = find_sure_row(draft, &row);

    if (path.ending == ENDING_NONE || !contradicts(draft, &row, &path))
        return false;
    draft->row = row;
    draft_set_method(draft, UNWINDIFF_METHOD_CODE);
    draft->plan->untouched = path.untouched;
    return true;
}

bool draft_after_stack_switch(struct draft *draft)
{
    uint64_t entry = arch_word(draft->space->arch, draft->function_start + draft->mapping->bias);
    struct row row;
    struct code_path behind =
        code_walk_from_entry(draft->space, &draft->code, entry, draft->pc, NO_REGISTER, &row);

    if (behind.ending != ENDING_NONE || !behind.loses_sp)
        return false;
    /* It may have switched back. */
    if (draft->plan->key == KEY_INTERRUPTED) {
        struct code_path ahead = code_walk(draft->space, &draft->code, draft->pc, false, &row);

        if (ahead.ending == ENDING_RETURN && !ahead.crosses_call)
            return false;
    }
    draft_set_stop(draft, UNWINDIFF_STOP_UNKNOWN_REGISTER, "Go has switched stacks here");
    return true;
}
