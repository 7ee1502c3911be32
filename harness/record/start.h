/* Brings a program to the place where sampling starts, with as true a shadow stack as is affordable. */
#ifndef UNWINDIFF_HARNESS_RECORD_START_H
#define UNWINDIFF_HARNESS_RECORD_START_H

#include "harness/record/tracee.h"

struct start {
    const char *text; /* what --from said, or its default; NULL for the entry point */
    bool is_default;  /* so only the executable is searched */
    char *module;     /* of MODULE+OFFSET; NULL for a symbol */
    uint64_t offset;
    GArray *addresses; /* all places that have the name */
    uint64_t changes;  /* the modules' count of changes when they were looked up */
    bool is_resolver;  /* the name was seen on an IFUNC */
    bool was_ever_found, was_reached;
    bool is_past_entry;
    bool used_gdb; /* for outer frames */
};

/* `text` may be NULL, and must outlive the start. */
void start_init(struct start *start, const char *text, const struct program *program);
void start_deinit(struct start *start);

/* Runs the dynamic linker. Stops before the entry point only if it comes to the start itself. */
bool start_run_to_entry(struct start *start, struct tracee *tracee, GError **error);
/* Goes on to the next arrival at the start, which may be where the thread stands, or to the program's end. */
bool start_reach(struct start *start, struct tracee *tracee, GError **error);
/* In place of those two, at each pause of an engine that runs ahead. Makes it pause at the start. */
bool start_watch(struct start *start, struct tracee *tracee, bool *is_there, GError **error);
/* Fails, with the reason why the program has ended without coming to the start. */
bool start_explain_miss(const struct start *start, const struct tracee *tracee, GError **error);

#endif
