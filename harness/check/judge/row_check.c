#include "harness/check/judge/row_check.h"

#include <string.h>

static uint64_t frame_registers(const struct arch *arch)
{
    return register_bit(arch_pc(arch)) | register_bit(arch_sp(arch));
}

static uint64_t saved_registers(const struct walk *walk)
{
    const struct frame *caller = &walk->setting->reference->frames[walk->frame];

    return caller->kind == FRAME_TRAMPOLINE
               ? 0
               : caller->registers.known & arch_callee_saved(walk->setting->sample->arch);
}

static bool matters(const struct walk *walk, unsigned number)
{
    return (frame_registers(walk->setting->sample->arch) & register_bit(number)) ||
           ((saved_registers(walk) & register_bit(number)) && !walk->registers[number].is_undefined);
}

/* Finds the first value of the walk's frame that the row of `frame` has lost. */
static void find_fault(const struct walk *walk, uint32_t frame, struct verdict *fault)
{
    for (unsigned number = 0; number < MAX_REGISTERS && fault->outcome != OUTCOME_WRONG_FRAME; number++) {
        const struct value *value = &walk->registers[number];
        bool is_of_frame = frame_registers(walk->setting->sample->arch) & register_bit(number);

        if (matters(walk, number) && cause_is_in(value->lost, CFI_CAUSES) && value->lost_at == frame)
            *fault = (struct verdict){.outcome = is_of_frame ? OUTCOME_WRONG_FRAME : OUTCOME_WRONG_REGISTER,
                                      .cause = value->lost,
                                      .reason = value->lost,
                                      .frame = walk->frame,
                                      .blamed_frame = frame};
    }
}

static const char *why_unchecked(const struct walk *walk)
{
    for (unsigned number = 0; number < MAX_REGISTERS; number++) {
        const struct value *value = &walk->registers[number];

        if (!matters(walk, number))
            continue;
        if (value->lost)
            return cause_is_in(value->lost, CFI_CAUSES) ? "callee-cfi" : cause_name(value->lost);
        if (value->is_unseen)
            return cause_name(CAUSE_POPPED_SLOT);
    }
    return NULL;
}

static uint64_t kept_registers(const struct walk *walk)
{
    uint64_t kept = 0;

    for (uint64_t left = walk->row ? saved_registers(walk) : 0; left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);

        if (rule_keeps_value(&walk->row->registers[number]) && !walk->registers[number].lost)
            kept |= register_bit(number);
    }
    return kept;
}

/* A root needs no CFI, but what it has must not name a caller. */
static struct row_check check_outermost_row(struct walk *walk)
{
    const struct stack *reference = walk->setting->reference;
    const struct value *pc = &walk->registers[arch_pc(walk->setting->sample->arch)];
    struct row_check check = {0};

    if (!stack_reached_root(reference)) {
        check.unchecked = strcmp(reference->stop, STOP_GDB_FRAMES) == 0 ? "gdb-frames" : "unknown-stack";
        return check;
    }
    walk_step(walk);
    if (!pc->lost && pc->bits)
        check.fault = (struct verdict){.outcome = OUTCOME_EXTRA,
                                       .cause = CAUSE_BAD_CFI,
                                       .reason = CAUSE_BAD_CFI,
                                       .frame = walk->frame,
                                       .blamed_frame = walk->frame - 1};
    return check;
}

struct row_check check_row(struct walk *walk, uint32_t frame)
{
    const struct stack *reference = walk->setting->reference;
    struct row_check check = {0};

    while (walk->frame < frame)
        walk_step(walk);
    if (frame + 1 == reference->count)
        return check_outermost_row(walk);
    walk_step(walk);
    find_fault(walk, frame, &check.fault);
    check.unchecked = why_unchecked(walk);
    check.kept = kept_registers(walk);

    const struct frame *caller = &reference->frames[frame + 1];

    /* In these cases a fault of the row may show only in the caller's step. */
    if (!check.fault.cause &&
        (!caller->has_sp || row_saves_callers_link(walk->row, walk->setting->sample->arch) ||
         (caller->kind == FRAME_INTERRUPTED && !walk->pc_is_exact))) {
        struct walk further = *walk;

        if (frame + 2 < reference->count) {
            walk_step(&further);
            find_fault(&further, frame, &check.fault);
        } else if (!stack_reached_root(reference)) {
            check.unchecked = "unknown-stack";
        }
    }
    return check;
}
