#include "harness/results/verdict.h"

#include <glib.h>

static const char *const outcome_names[OUTCOME_COUNT] = {
    [OUTCOME_CORRECT] = "correct",
    [OUTCOME_SHORT] = "short",
    [OUTCOME_WRONG_FRAME] = "wrong-frame",
    [OUTCOME_WRONG_REGISTER] = "wrong-register",
    [OUTCOME_EXTRA] = "extra",
    [OUTCOME_CRASH] = "crash",
    [OUTCOME_TIMEOUT] = "timeout",
    [OUTCOME_UNSUPPORTED] = "unsupported",
    [OUTCOME_UNJUDGED] = "unjudged",
    [OUTCOME_UNASKED] = "unasked",
};

static const char *const cause_names[CAUSE_COUNT] = {
    [CAUSE_NONE] = "",
    [CAUSE_UNWINDER] = "unwinder",
    [CAUSE_BAD_CFI] = "bad-cfi",
    [CAUSE_NO_CFI] = "no-cfi",
    [CAUSE_JIT] = "jit",
    [CAUSE_DUMP_LIMIT] = "dump-limit",
    [CAUSE_POPPED_SLOT] = "popped-slot",
    [CAUSE_RED_ZONE] = "red-zone",
    [CAUSE_MISSING_MODULE] = "missing-module",
    [CAUSE_OUTSIDE_BODY] = "outside-body",
    [CAUSE_NO_FRAME_POINTER] = "no-frame-pointer",
    [CAUSE_GUESS] = "guess",
    [CAUSE_UNKNOWN] = "unknown",
};

static const char *const circumstance_names[CIRCUMSTANCE_COUNT] = {
    [CIRCUMSTANCE_ROW_BOUNDARY] = "row-boundary",
    [CIRCUMSTANCE_MET_BOTH_WAYS] = "met-both-ways",
    [CIRCUMSTANCE_UNCOVERED_FRAME] = "uncovered-frame",
    [CIRCUMSTANCE_SIGNING] = "signing",
    [CIRCUMSTANCE_MINUS_ONE] = "minus-one",
    [CIRCUMSTANCE_DEBUG_FRAME] = "debug-frame",
};

const char *outcome_name(enum outcome outcome)
{
    return outcome_names[outcome];
}

const char *cause_name(enum cause cause)
{
    return cause_names[cause];
}

const char *circumstance_name(enum circumstance circumstance)
{
    return circumstance_names[circumstance];
}

static unsigned find_name(const char *const *names, unsigned first, unsigned count, const char *name)
{
    unsigned index = first;

    while (index < count && g_strcmp0(names[index], name) != 0)
        index++;
    return index;
}

enum outcome outcome_by_name(const char *name)
{
    return find_name(outcome_names, OUTCOME_CORRECT, OUTCOME_COUNT, name);
}

enum cause cause_by_name(const char *name)
{
    return find_name(cause_names, CAUSE_UNWINDER, CAUSE_COUNT, name);
}

enum circumstance circumstance_by_name(const char *name)
{
    return find_name(circumstance_names, 0, CIRCUMSTANCE_COUNT, name);
}
