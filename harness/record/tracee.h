/* A running program, with its modules and its shadow stacks kept up to date by its engine's events. */
#ifndef UNWINDIFF_HARNESS_RECORD_TRACEE_H
#define UNWINDIFF_HARNESS_RECORD_TRACEE_H

#include "harness/gdb/live.h"
#include "harness/record/modules.h"

/* Real numbers would make two recordings of one program differ. */
#define RECORDED_PID 1000

struct tracee {
    struct engine *engine;
    struct module_store store;
    GHashTable *processes;   /* each one's struct modules */
    struct modules *modules; /* the current process's */
    pid_t process;
    GHashTable *threads; /* each thread that has one to its number in the capture */
    uint32_t last_number;
    uint64_t timed_signals; /* the set of those that have come. The handler of each later one is marked. */
    struct known_function *known_functions;
    struct shadows *shadows;
    struct shadow *shadow; /* the current thread's */
    struct gdb_live *gdb;  /* started at the first need */
    uint64_t gdb_changes;  /* the modules' count of changes when GDB was last told of them */
    bool is_paused;        /* the last event of an engine that runs ahead was a pause */
    bool has_moved;        /* since tracee_advance() was called */
    bool thread_is_ending; /* the current thread's next instruction ends it, so it cannot be stepped */
};

/* Takes the engine. */
bool tracee_init(struct tracee *tracee, struct engine *engine, struct capture_writer *writer,
                 struct spool *spool, GError **error);
void tracee_deinit(struct tracee *tracee);

/* The current thread's number in the capture. Threads get theirs when this is first asked. */
uint32_t tracee_recorded_tid(struct tracee *tracee);

/* Lets an engine that runs ahead go on for a while. `is_paused` then says whether a thread stands still. */
bool tracee_follow(struct tracee *tracee, GError **error);

/* These need live control. */
/* Whether there is a thread to step. */
bool tracee_is_alive(const struct tracee *tracee);
/* Moves on to the next place that a profiler could see: after one instruction, or in a signal handler. */
bool tracee_advance(struct tracee *tracee, GError **error);
/* Runs at full speed to one of the addresses, or to the end. That loses the callers. */
bool tracee_run(struct tracee *tracee, const uint64_t *addresses, size_t count, GError **error);
/* This also stops where the function that was just entered returns, and keeps its callers. */
bool tracee_finish_call(struct tracee *tracee, const uint64_t *addresses, size_t count, GError **error);

bool tracee_start_gdb(struct tracee *tracee, GError **error);
bool tracee_ask_gdb(struct tracee *tracee, struct stack *stack, GError **error);
/* Gives the shadow stack the callers that GDB sees. */
bool tracee_adopt_callers(struct tracee *tracee, GError **error);

/* How the program ended, as in "exited with status 3". The caller frees it. */
char *tracee_describe_end(const struct tracee *tracee);

#endif
