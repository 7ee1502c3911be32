#include "harness/check/judge/format_limits.h"

#include "harness/check/judge/row_step.h"

#define CONTRADICTIONS (CAUSE_BIT(CAUSE_BAD_CFI) | CAUSE_BIT(CAUSE_UNKNOWN))

static bool is_contradicted(const struct walk *walk, const struct value *value)
{
    return is_lost_here(walk, value, CONTRADICTIONS) && !value->is_undefined;
}

static bool caller_value(const struct walk *walk, unsigned number, uint64_t *bits)
{
    return frame_value(walk->setting->sample->arch, walk->setting->reference, walk->frame + 1, number, bits);
}

static bool has_callers_value(const struct walk *walk, unsigned number)
{
    uint64_t wanted;

    return caller_value(walk, number, &wanted) && !walk->registers[number].lost &&
           walk->registers[number].bits == wanted;
}

static bool any_register_holds(const struct walk *walk, uint64_t return_address)
{
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        if (!walk->registers[number].lost &&
            plain_address(walk->setting->sample, walk->registers[number].bits) == return_address)
            return true;
    return false;
}

/* Whether the value is still or again in a register, or else lies where the row puts it in a whole frame. */
static bool is_on_its_way(const struct walk *walk, unsigned number, uint64_t cfa)
{
    const struct sample *sample = walk->setting->whole_sample ?: walk->setting->sample;
    bool is_pc = number == arch_pc(sample->arch);
    const struct rule *rule = is_pc ? &walk->row->return_address : &walk->row->registers[number];
    uint64_t wanted, saved;

    if (!caller_value(walk, number, &wanted) ||
        (is_pc ? any_register_holds(walk, wanted) : has_callers_value(walk, number)))
        return true;
    if (rule->kind != RULE_ADDRESS || rule->base != BASE_CFA)
        return false;
    if (!snapshot_read_word(&sample->snapshot, sample->arch, cfa + rule->offset, &saved))
        return true;
    return (is_pc ? plain_address(sample, saved) : saved) == wanted;
}

/*
 * An EHABI row describes the whole frame. In a prologue or an epilogue only a part of that frame exists, but
 * each value is in its register or in its slot. A row that fails in any other way is wrong.
 */
static bool is_outside_body(const struct walk *walk, struct value row_sp, const struct value *next)
{
    const struct arch *arch = walk->setting->sample->arch;
    const struct arch_register *base = row_cfa_base(walk->row, arch);
    uint64_t cfa;

    if (!walk->pc_is_exact || !base || !caller_value(walk, arch_sp(arch), &cfa))
        return false;
    if (!row_sp.lost && row_sp.bits < cfa && !has_callers_value(walk, base->number))
        return false;
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        if (number != arch_sp(arch) && is_contradicted(walk, &next[number]) &&
            !is_on_its_way(walk, number, cfa))
            return false;
    return true;
}

/*
 * Whether the value lies in a slot that the row gives to a register with another value. In the rest of the
 * frame it may be left over from an earlier call.
 */
static bool is_in_wrong_slot(const struct walk *walk, const struct value *next, uint64_t wanted)
{
    const struct sample *sample = walk->setting->whole_sample ?: walk->setting->sample;
    const struct arch *arch = sample->arch;
    uint64_t top, saved;

    if (!caller_value(walk, arch_sp(arch), &top))
        return true;
    for (unsigned number = 0; number < MAX_REGISTERS; number++) {
        const struct rule *rule = &walk->row->registers[number];
        bool is_right = !next[number].lost && arch_callee_saved(arch) & register_bit(number);

        if (rule->kind == RULE_ADDRESS && rule->base == BASE_CFA && !is_right &&
            snapshot_read_word(&sample->snapshot, arch, top + rule->offset, &saved) && saved == wanted)
            return true;
    }
    return false;
}

/* GCC lets a function that never returns overwrite its caller's registers, and EHABI has no rule for
 * "undefined". */
static void mark_discarded(const struct walk *walk, struct value *next)
{
    for (uint64_t left = arch_callee_saved(walk->setting->sample->arch); left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);
        uint64_t wanted;

        if (is_contradicted(walk, &next[number]) && rule_keeps_value(&walk->row->registers[number]) &&
            caller_value(walk, number, &wanted) && !is_in_wrong_slot(walk, next, wanted))
            next[number].is_undefined = next[number].is_discarded = true;
    }
}

/* Whether the frame pointer points into the frame, so that only the sample can be to blame if it cannot be
 * read. */
static bool record_is_in_frame(const struct walk *walk)
{
    const struct arch *arch = walk->setting->sample->arch;
    const struct value *holder =
        &walk->registers[arch_register_by_name(arch, arch->frame_chain.holder)->number];
    uint64_t record = holder->bits + arch->frame_chain.next_offset, low, high;

    if (!frame_value(arch, walk->setting->reference, walk->frame, arch_sp(arch), &low))
        low = walk->setting->sample->snapshot.registers.value[arch_sp(arch)];
    if (caller_value(walk, arch_sp(arch), &high))
        return low <= record && record < high;
    return record - low < MAX_FRAME_SIZE &&
           (!walk->setting->reference_is_true || walk->frame + 1 < walk->setting->reference->count);
}

static void rename_losses(const struct walk *walk, struct value *next, unsigned causes, enum cause limit)
{
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        if (is_lost_here(walk, &next[number], causes) && !next[number].is_undefined)
            next[number].lost = limit;
}

void apply_format_limits(const struct walk *walk, struct value row_sp, struct value *next)
{
    const struct arch *arch = walk->setting->sample->arch;

    if (walk->row->kind == TABLES_EHABI && walk->setting->reference_is_true)
        mark_discarded(walk, next);
    if (walk->row->kind == TABLES_EHABI && is_outside_body(walk, row_sp, next))
        rename_losses(walk, next, CONTRADICTIONS, CAUSE_OUTSIDE_BODY);
    if (walk->row->kind != TABLES_FRAME_POINTER)
        return;

    const struct value *next_record = &next[arch_register_by_name(arch, arch->frame_chain.holder)->number];

    /* The kernel reads a record whole or not at all. */
    if (is_lost_here(walk, next_record, SAMPLE_CAUSES) && !next[arch_pc(arch)].lost)
        next[arch_pc(arch)] = *next_record;
    rename_losses(walk, next, CONTRADICTIONS | (record_is_in_frame(walk) ? 0 : SAMPLE_CAUSES),
                  CAUSE_NO_FRAME_POINTER);
    /* A walk along the records needs no SP, unless that is what points at them. */
    if (!arch->frame_chain.gives_sp && !arch->frame_chain.is_back_chain) {
        next[arch_sp(arch)] = held(0);
        next[arch_sp(arch)].is_unseen = !caller_value(walk, arch_sp(arch), &next[arch_sp(arch)].bits);
    }
}
