/* The words of a verdict. docs/verdicts.md defines them. */
#ifndef UNWINDIFF_HARNESS_RESULTS_VERDICT_H
#define UNWINDIFF_HARNESS_RESULTS_VERDICT_H

#include <stdbool.h>

enum outcome {
    OUTCOME_CORRECT,
    OUTCOME_SHORT,
    OUTCOME_WRONG_FRAME,
    OUTCOME_WRONG_REGISTER,
    OUTCOME_EXTRA,
    OUTCOME_CRASH,
    OUTCOME_TIMEOUT,
    OUTCOME_UNSUPPORTED,
    OUTCOME_UNJUDGED,
    OUTCOME_UNASKED,
    OUTCOME_COUNT,
};

enum cause {
    CAUSE_NONE,
    CAUSE_UNWINDER,
    CAUSE_BAD_CFI,
    CAUSE_NO_CFI,
    CAUSE_JIT,
    CAUSE_DUMP_LIMIT,
    CAUSE_POPPED_SLOT,
    CAUSE_RED_ZONE,
    CAUSE_MISSING_MODULE,
    CAUSE_OUTSIDE_BODY,
    CAUSE_NO_FRAME_POINTER,
    CAUSE_GUESS,
    CAUSE_UNKNOWN,
    CAUSE_COUNT,
};

enum circumstance {
    CIRCUMSTANCE_ROW_BOUNDARY,
    CIRCUMSTANCE_MET_BOTH_WAYS,
    CIRCUMSTANCE_UNCOVERED_FRAME,
    CIRCUMSTANCE_SIGNING,
    CIRCUMSTANCE_MINUS_ONE,
    CIRCUMSTANCE_DEBUG_FRAME,
    CIRCUMSTANCE_COUNT, /* at most 6, so that a word has a bit for each set */
};

#define CIRCUMSTANCE_BIT(circumstance) (1u << (circumstance))
#define CAUSE_BIT(cause) (1u << (cause))
/* Those that fail a check against execution, whatever the options. */
#define UNWINDER_CAUSES (CAUSE_BIT(CAUSE_UNWINDER) | CAUSE_BIT(CAUSE_GUESS) | CAUSE_BIT(CAUSE_UNKNOWN))
#define CFI_CAUSES (CAUSE_BIT(CAUSE_BAD_CFI) | CAUSE_BIT(CAUSE_NO_CFI))
/* The tables give no right answer, so an unwinder that has one owes it to its own recovery. */
#define RECOVERY_CAUSES (CFI_CAUSES | CAUSE_BIT(CAUSE_OUTSIDE_BODY))
/* The sample lacks what the step needs, so the only honest answer is to stop. */
#define SAMPLE_CAUSES                                                                         \
    (CAUSE_BIT(CAUSE_DUMP_LIMIT) | CAUSE_BIT(CAUSE_POPPED_SLOT) | CAUSE_BIT(CAUSE_RED_ZONE) | \
     CAUSE_BIT(CAUSE_MISSING_MODULE))

const char *outcome_name(enum outcome outcome);
const char *cause_name(enum cause cause);
const char *circumstance_name(enum circumstance circumstance);
/* Each returns its enum's count for NULL or an unknown name. */
enum outcome outcome_by_name(const char *name);
enum cause cause_by_name(const char *name);
enum circumstance circumstance_by_name(const char *name);

static inline bool outcome_is_failure(enum outcome outcome)
{
    return outcome >= OUTCOME_SHORT && outcome <= OUTCOME_TIMEOUT;
}

static inline bool outcome_is_fatal(enum outcome outcome)
{
    return outcome == OUTCOME_CRASH || outcome == OUTCOME_TIMEOUT;
}

static inline bool cause_is_in(enum cause cause, unsigned set)
{
    return CAUSE_BIT(cause) & set;
}

#endif
