/*
 * The keeper is a process between the harness and the recorded program. When the program or the harness ends,
 * even by SIGKILL, it kills all that the program has started. It is a subreaper, so that includes a daemon
 * that has left its process group and lost its parent.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_ENGINES_KEEPER_H
#define UNWINDIFF_HARNESS_RECORD_ENGINES_KEEPER_H

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Either may be NULL. */
struct keeper_options {
    void (*before_exec)(void);                     /* runs in the program's process */
    bool (*attach)(pid_t program, GError **error); /* runs in the harness, while that process waits to exec */
};

/* All zeroes is a keeper that was never started. */
struct keeper {
    pid_t pid;     /* our child, which ends with the program's wait status; 0 once it is finished */
    pid_t program; /* its child */
    int pipe;      /* the keeper takes the closing of this for the end of the harness */
};

/*
 * The program gets a process group of its own, our stdin unless that is a terminal, and our stderr for both
 * outputs. It has no address randomisation and dumps no core. keeper_finish() is needed after a failure too.
 */
bool keeper_start(struct keeper *keeper, const char *const *argv, const struct keeper_options *options,
                  GError **error);
/* Kills the program and its descendants, and waits for that. A tracer must first wait for its tracees. */
void keeper_finish(struct keeper *keeper);

#endif
