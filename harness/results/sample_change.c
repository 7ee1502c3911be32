#include "harness/results/sample_change.h"

/* How bad a failure is. Within one level of blame, a wrong answer is worse than a missing one. */
enum rank {
    RANK_EXCUSED_SHORT,
    RANK_EXCUSED_WRONG,
    RANK_SHORT,
    RANK_WRONG,
    RANK_FATAL,
};

/* A sample without a verdict ranks with the failures that do not fail a check. */
static enum rank rank_of(const struct finding *finding)
{
    if (!finding)
        return RANK_EXCUSED_WRONG;
    if (outcome_is_fatal(finding->outcome))
        return RANK_FATAL;
    return (cause_is_in(finding->cause, UNWINDER_CAUSES) ? RANK_SHORT : RANK_EXCUSED_SHORT) +
           (finding->outcome != OUTCOME_SHORT);
}

static bool is_correct(const struct standing *standing)
{
    return standing->is_judged && !standing->finding;
}

/* Without right values, a finding's example still shows that its unwinder gives the innermost frame. */
static uint64_t least_right_frames(const struct standing *standing)
{
    if (standing->has_values)
        return standing->values.frames;
    return standing->finding && standing->finding->example && standing->finding->example->frame > 0;
}

static bool has_lost_frames(const struct standing *old, const struct standing *new)
{
    return least_right_frames(old) > new->values.frames &&new->has_values;
}

/* An unwinder that gets further meets other faults. That is no regression unless it now invents a value. */
static enum change_kind change_with_more_frames(const struct finding *old, const struct finding *new)
{
    bool invents = rank_of(new) == RANK_WRONG || new->cause == CAUSE_GUESS;

    return invents && rank_of(new) > rank_of(old) ? CHANGE_WORSE : CHANGE_BETTER;
}

static enum change_kind change_of_failure(const struct standing *old, const struct standing *new)
{
    enum rank before = rank_of(old->finding), after = rank_of(new->finding);
    bool has_values = old->has_values && new->has_values;

    if (before == RANK_FATAL || after == RANK_FATAL)
        return after > before ? CHANGE_WORSE : after < before ? CHANGE_BETTER : CHANGE_STILL_FAILING;
    if (has_lost_frames(old, new))
        return CHANGE_WORSE;
    if (!old->is_judged)
        return after > before ? CHANGE_WORSE : CHANGE_STILL_FAILING;
    if (has_values && new->values.frames > old->values.frames)
        return change_with_more_frames(old->finding, new->finding);
    if (after > before)
        return CHANGE_WORSE;
    if (!has_values)
        return after < before ? CHANGE_BETTER : CHANGE_STILL_FAILING;

    bool is_newly_wrong = old->finding->outcome == OUTCOME_SHORT && new->finding->outcome != OUTCOME_SHORT;

    if (is_newly_wrong || new->values.wrong_registers > old->values.wrong_registers)
        return CHANGE_WORSE;
    if (after < before || new->values.wrong_registers < old->values.wrong_registers)
        return CHANGE_BETTER;
    return CHANGE_STILL_FAILING;
}

enum change_kind sample_change(const struct standing *old, const struct standing *new)
{
    if (is_correct(new))
        return old->finding ? CHANGE_FIXED : CHANGE_NONE;
    if (is_correct(old))
        return CHANGE_BROKEN;
    if (new->is_judged)
        return change_of_failure(old, new);
    if (has_lost_frames(old, new))
        return CHANGE_WORSE;
    return old->finding ? CHANGE_NO_LONGER_JUDGED : CHANGE_NONE;
}

bool sample_claims_less(const struct standing *old, const struct standing *new)
{
    const struct right_values *before = &old->values, *after = &new->values;

    return old->has_values && new->has_values && before->frames == after->frames &&
           (after->stack_pointers < before->stack_pointers ||
            after->registers + after->wrong_registers < before->registers + before->wrong_registers);
}
