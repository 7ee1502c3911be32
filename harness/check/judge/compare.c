#include "harness/check/judge/compare.h"

static unsigned severity(const struct verdict *verdict)
{
    if (outcome_is_fatal(verdict->outcome))
        return 4;
    if (outcome_is_failure(verdict->outcome))
        return cause_is_in(verdict->cause, UNWINDER_CAUSES) ? 3 : 2;
    return verdict->outcome != OUTCOME_CORRECT;
}

bool verdict_is_worse(const struct verdict *verdict, const struct verdict *other)
{
    return severity(verdict) > severity(other);
}

/*
 * Memory that the sample lacks may hide a wrong row, which is then the better cause. A stop may be put down
 * to the row that it stopped at. A claim is excused only by a row whose slots the unwinder could read.
 */
static void look_past_missing_memory(const struct walk *walk, struct verdict *verdict)
{
    struct walk_setting setting = *walk->setting;
    bool is_stop = verdict->cause != CAUSE_GUESS;
    struct walk further;

    if (!setting.reference_is_true || verdict->reason == CAUSE_MISSING_MODULE)
        return;
    setting.sees_all_memory = true;
    if (is_stop && setting.whole_sample)
        setting.sample = setting.whole_sample;
    walk_to(&further, &setting, walk->frame);

    const struct value *value = is_stop ? walk_needed(&further) : &further.registers[verdict->number];

    if (value->lost == CAUSE_BAD_CFI && !value->is_undefined &&
        (!is_stop || value->lost_at == verdict->blamed_frame)) {
        verdict->cause = verdict->reason = CAUSE_BAD_CFI;
        verdict->blamed_frame = value->lost_at;
    }
}

/* A mismatch in a value that the walk holds is the unwinder's. Any other inherits why the value was lost. */
static struct verdict blame(const struct walk *walk, enum outcome outcome, unsigned number)
{
    const struct arch *arch = walk->setting->sample->arch;
    const struct value *value = &walk->registers[number];
    bool is_claim = outcome != OUTCOME_SHORT || stack_reached_root(walk->setting->answer);
    struct verdict verdict = {
        .outcome = outcome,
        .cause = value->lost,
        .reason = value->lost,
        .frame = walk->frame,
        .blamed_frame = value->lost_at,
        .number = number,
        .involved = outcome == OUTCOME_WRONG_REGISTER ? arch_register_by_number(arch, number)
                                                      : row_cfa_base(walk->row, arch),
    };

    if (!value->lost) {
        /* A wrong value from memory that we lack may be the fault of a stale rule. */
        verdict.cause = value->is_unseen && outcome != OUTCOME_SHORT ? CAUSE_UNKNOWN : CAUSE_UNWINDER;
        verdict.blamed_frame = walk->frame - (walk->frame > 0);
    } else if (value->is_undefined && (outcome == OUTCOME_WRONG_REGISTER || outcome == OUTCOME_EXTRA)) {
        verdict.cause = CAUSE_UNWINDER;
    } else if (is_claim && cause_is_in(value->lost, SAMPLE_CAUSES)) {
        verdict.cause = CAUSE_GUESS;
    }
    if (cause_is_in(verdict.reason, SAMPLE_CAUSES))
        look_past_missing_memory(walk, &verdict);
    return verdict;
}

static struct verdict blame_extra(struct walk *walk)
{
    struct value *pc = &walk->registers[arch_pc(walk->setting->sample->arch)];

    /* A return address of zero marks a root. Any other is the CFI's own claim that there is a caller. */
    if (!pc->lost && pc->bits && walk->row && walk->row->kind == TABLES_FRAME_POINTER)
        *pc = lost(CAUSE_NO_FRAME_POINTER, walk->frame - 1);
    else if (!pc->lost && pc->bits)
        *pc = lost(walk->setting->reference_is_true ? CAUSE_BAD_CFI : CAUSE_UNKNOWN, walk->frame - 1);
    return blame(walk, OUTCOME_EXTRA, arch_pc(walk->setting->sample->arch));
}

/* An unwinder may refuse a frame whose CFA is not above its callee's, so a wrong CFA there excuses the stop.
 */
static struct verdict blame_stop(const struct walk *walk)
{
    struct verdict verdict = blame(walk, OUTCOME_SHORT, walk_needed(walk) - walk->registers);

    if (verdict.cause == CAUSE_UNWINDER && walk->earlier_false_cfa && walk->row && !walk->cfa.lost &&
        walk->earlier_false_cfa >= walk->cfa.bits && !stack_reached_root(walk->setting->answer)) {
        verdict.cause = verdict.reason = CAUSE_BAD_CFI;
        verdict.blamed_frame = walk->frame - 2;
    }
    return verdict;
}

/* Judges the frame that the walk has reached, which is the first whose pc does not match. */
static struct verdict blame_frame(struct walk *walk)
{
    const struct stack *answer = walk->setting->answer, *reference = walk->setting->reference;
    unsigned pc = arch_pc(walk->setting->sample->arch);
    size_t index = walk->frame;

    if (index == answer->count)
        return blame_stop(walk);
    if (index == reference->count)
        return blame_extra(walk);
    return blame(walk, OUTCOME_WRONG_FRAME, pc);
}

static bool has_wrong_sp(const struct frame *claimed, const struct frame *wanted)
{
    return claimed->has_sp && wanted->has_sp && claimed->sp != wanted->sp;
}

/* GDB goes on through garbage, as from an entry point without CFI into argc and argv. */
static bool is_garbage_of_gdbs(const struct walk_setting *setting, size_t index)
{
    const struct frame *frame = &setting->reference->frames[index];

    return !setting->reference_is_true && index > 0 && index < setting->reference->count &&
           frame->kind == FRAME_RETURN &&
           !address_space_find(setting->sample->space, frame_lookup_address(frame));
}

static size_t count_matching_pcs(const struct walk_setting *setting)
{
    const struct stack *answer = setting->answer, *reference = setting->reference;
    size_t count = 0;

    while (count < answer->count && count < reference->count &&
           answer->frames[count].pc == reference->frames[count].pc &&
           !(has_wrong_sp(&answer->frames[count], &reference->frames[count]) &&
             is_garbage_of_gdbs(setting, count)))
        count++;
    return count;
}

static uint64_t comparable_registers(const struct frame *claimed, const struct frame *wanted,
                                     uint64_t callee_saved)
{
    return wanted->kind == FRAME_TRAMPOLINE
               ? 0
               : claimed->registers.known & wanted->registers.known & callee_saved;
}

/* At equal severity a wrong frame says more than a wrong register, and that more than a stop. */
static void keep_worse(struct verdict *worst, struct verdict verdict)
{
    bool says_more = worst->outcome == OUTCOME_WRONG_REGISTER && verdict.outcome != OUTCOME_WRONG_REGISTER &&
                     verdict.outcome != OUTCOME_SHORT;

    if (says_more ? !verdict_is_worse(worst, &verdict) : verdict_is_worse(&verdict, worst))
        *worst = verdict;
}

static void step_to(struct walk *walk, size_t frame)
{
    while (walk->frame < frame)
        walk_step(walk);
}

/* The worst of the wrong SPs and registers in the first frames. The walk goes only as far as it has to. */
static struct verdict judge_values(struct walk *walk, size_t frame_count)
{
    const struct stack *answer = walk->setting->answer, *reference = walk->setting->reference;
    const struct arch *arch = walk->setting->sample->arch;
    uint64_t callee_saved = arch_callee_saved(arch);
    struct verdict worst = {.outcome = OUTCOME_CORRECT};

    for (size_t index = 0; index < frame_count; index++) {
        const struct frame *claimed = &answer->frames[index], *wanted = &reference->frames[index];

        if (has_wrong_sp(claimed, wanted)) {
            step_to(walk, index);
            keep_worse(&worst, blame(walk, OUTCOME_WRONG_FRAME, arch_sp(arch)));
            continue;
        }
        for (uint64_t left = comparable_registers(claimed, wanted, callee_saved); left; left &= left - 1) {
            unsigned number = __builtin_ctzll(left);

            if (claimed->registers.value[number] != wanted->registers.value[number]) {
                step_to(walk, index);
                if (!walk->registers[number].is_discarded)
                    keep_worse(&worst, blame(walk, OUTCOME_WRONG_REGISTER, number));
            }
        }
    }
    return worst;
}

static void count_checks(const struct walk_setting *setting, size_t frame_count, struct verdict *verdict)
{
    uint64_t callee_saved = arch_callee_saved(setting->sample->arch);

    for (size_t index = 1; index < frame_count; index++) {
        const struct frame *claimed = &setting->answer->frames[index],
                           *wanted = &setting->reference->frames[index];

        if (has_wrong_sp(claimed, wanted))
            break;
        verdict->frames_checked++;
        verdict->stack_pointers_checked += claimed->has_sp && wanted->has_sp;
        verdict->registers_checked +=
            __builtin_popcountll(comparable_registers(claimed, wanted, callee_saved));
    }
}

static bool frames_differ(const struct frame *claimed, const struct frame *wanted, uint64_t callee_saved)
{
    for (uint64_t left = comparable_registers(claimed, wanted, callee_saved); left; left &= left - 1)
        if (claimed->registers.value[__builtin_ctzll(left)] != wanted->registers.value[__builtin_ctzll(left)])
            return true;
    return claimed->pc != wanted->pc || has_wrong_sp(claimed, wanted);
}

/* GDB believes the CFI, so it is no witness against an unwinder that has read the code and found otherwise.
 */
static void doubt_gdb(const struct walk_setting *setting, struct verdict *verdict)
{
    const struct stack *answer = setting->answer, *reference = setting->reference;
    size_t count = MIN(answer->count, reference->count), first = 0;

    while (first < count && !frames_differ(&answer->frames[first], &reference->frames[first],
                                           arch_callee_saved(setting->sample->arch)))
        first++;
    if (first == 0 || first == count || answer->frames[first].method != METHOD_CODE)
        return;
    verdict->cause = verdict->reason = CAUSE_UNKNOWN;
    verdict->blamed_frame = first - 1;
    verdict->overrules_row = true;
}

static struct verdict judge_frames(const struct walk_setting *setting)
{
    const struct stack *answer = setting->answer, *reference = setting->reference;
    size_t matching = count_matching_pcs(setting);
    struct walk walk;

    walk_start(&walk, setting);

    struct verdict verdict = judge_values(&walk, matching);

    if ((matching == reference->count && !stack_reached_root(reference)) ||
        is_garbage_of_gdbs(setting, matching)) {
        /* Nothing is known past the reference's last good frame, not even that there is more. */
        bool is_undecided = MAX(answer->count, reference->count) > matching || setting->reference_is_true;

        if (verdict.outcome == OUTCOME_CORRECT && is_undecided)
            verdict.outcome = OUTCOME_UNJUDGED;
    } else if (matching < MAX(answer->count, reference->count)) {
        step_to(&walk, matching);
        keep_worse(&verdict, blame_frame(&walk));
    }
    if (!setting->reference_is_true && verdict.cause == CAUSE_UNWINDER)
        doubt_gdb(setting, &verdict);
    count_checks(setting, matching, &verdict);
    return verdict;
}

/* Nothing excuses a crash or a hang, but wrong CFI on the way up is what its author needs to know. */
static struct verdict judge_fatal(const struct walk_setting *setting, enum outcome outcome)
{
    struct verdict verdict = {.outcome = outcome, .cause = CAUSE_UNWINDER};
    struct walk walk;

    for (walk_start(&walk, setting);
         setting->reference_is_true && walk.frame + 1 < setting->reference->count;) {
        walk_step(&walk);

        const struct value *needed = walk_needed(&walk);

        if (needed->lost == CAUSE_BAD_CFI) {
            verdict.reason = CAUSE_BAD_CFI;
            verdict.blamed_frame = needed->lost_at;
            verdict.frame = walk.frame;
        }
        if (needed->lost)
            break;
    }
    return verdict;
}

struct verdict compare_stacks(const struct walk_setting *setting)
{
    switch (setting->answer->status) {
    case STACK_ANSWERED:
        break;
    case STACK_CRASH:
        return judge_fatal(setting, OUTCOME_CRASH);
    case STACK_TIMEOUT:
        return judge_fatal(setting, OUTCOME_TIMEOUT);
    case STACK_UNSUPPORTED:
        return (struct verdict){.outcome = OUTCOME_UNSUPPORTED};
    case STACK_UNASKED:
        return (struct verdict){.outcome = OUTCOME_UNASKED};
    default:
        return (struct verdict){.outcome = OUTCOME_UNJUDGED};
    }
    if (setting->reference->status == STACK_UNASKED)
        return (struct verdict){.outcome = OUTCOME_UNASKED};
    if (setting->reference->status != STACK_ANSWERED || setting->reference->count == 0)
        return (struct verdict){.outcome = OUTCOME_UNJUDGED};
    return judge_frames(setting);
}
