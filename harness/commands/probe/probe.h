/* The two things that `unwindiff probe` prints, as docs/probe.md describes them. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_PROBE_PROBE_H
#define UNWINDIFF_HARNESS_COMMANDS_PROBE_PROBE_H

#include "harness/commands/probe/argument.h"

struct probe_request {
    const struct probe_program *program;
    const struct probe_function *function;
    const GPtrArray *arguments;
    bool as_json;
};

struct probe_samples {
    const char *input;
    const char *symfs;    /* may be NULL */
    const char *unwinder; /* NULL for the true stacks, or the built-in unwinder where there are none */
    bool only_one;
    uint64_t index;
};

/* Ordered from best to worst. An error is set with PROBE_FAILED alone. */
enum probe_result {
    PROBE_RESOLVED, /* every variable, at one place at least */
    PROBE_UNRESOLVED,
    PROBE_FAILED, /* as when a variable is unknown everywhere */
};

enum probe_result probe_print_definitions(const struct probe_request *request, GError **error);
enum probe_result probe_print_values(const struct probe_request *request, const struct probe_samples *samples,
                                     GError **error);

#endif
