/*
 * The inside of the ptrace engine: the threads of the program, their stops, and the breakpoints they share.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_ENGINES_PTRACE_THREADS_H
#define UNWINDIFF_HARNESS_RECORD_ENGINES_PTRACE_THREADS_H

#include "harness/record/engines/engine.h"

struct breakpoint {
    uint64_t address;
    uint8_t original[4];
};

struct tracer {
    struct engine engine;
    GArray *threads;     /* of pid_t */
    GArray *breakpoints; /* kept after their removal, as another thread may have just hit one */
    bool has_breakpoints;
    bool keeps_new_thread;
    pid_t new_thread; /* which is then left stopped */
};

/* A stop of one thread for a signal, which may be our own trap. */
struct signal_stop {
    pid_t thread;
    int signal;
    int cause; /* si_code */
};

/* `request` is PTRACE_CONT, PTRACE_SINGLESTEP or PTRACE_DETACH. */
void tracer_resume(pid_t thread, int request, int signal);
bool tracer_load_block(struct engine *engine, GError **error);
bool tracer_store_block(struct engine *engine, GError **error);

/*
 * Waits until any thread stops for a signal, and deals with all other events. The current thread goes on
 * from those with `request`. Leaves `stop` alone if the program has ended or blocked.
 */
bool tracer_await_signal(struct tracer *tracer, int request, bool may_block, gint64 deadline,
                         struct signal_stop *stop, GError **error);

void tracer_insert_breakpoints(struct tracer *tracer, const uint64_t *addresses, size_t count);
void tracer_remove_breakpoints(struct tracer *tracer);
/* If the stop is at one of our breakpoints, moves its thread back onto the instruction. */
bool tracer_step_back(const struct tracer *tracer, const struct signal_stop *stop);

#endif
