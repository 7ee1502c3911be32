/* Why a variable has no fetch argument or no value: the codes of the GErrors in PROBE_FAULT. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_PROBE_FAULT_H
#define UNWINDIFF_HARNESS_COMMANDS_PROBE_FAULT_H

#include "harness/system/message.h"

#define PROBE_FAULT g_quark_from_static_string("unwindiff-probe")

enum probe_fault {
    PROBE_UNKNOWN, /* no such variable, member or element */
    PROBE_OPTIMISED_OUT,
    PROBE_NOT_EXPRESSIBLE, /* it exists, but the fetch syntax or our evaluator cannot reach it */
    PROBE_NOT_SAMPLED,     /* the sample lacks the memory or the register */
};

/* Sets the error, whose text completes "x is optimised out: ", and is false. */
#define probe_fail(error, fault, ...) (g_set_error(error, PROBE_FAULT, fault, __VA_ARGS__), never())

/* "optimised out" */
static inline const char *probe_fault_words(const GError *error)
{
    static const char *const words[] = {"unknown", "optimised out", "not expressible", "not sampled"};

    return words[error->code];
}

/* "optimised-out", as in JSON */
static inline const char *probe_fault_name(const GError *error)
{
    static const char *const names[] = {"unknown", "optimised-out", "not-expressible", "not-sampled"};

    return names[error->code];
}

#endif
