/* A program that may run for long, and whose output matters only if it fails: a build, or git. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_BISECT_JOB_H
#define UNWINDIFF_HARNESS_COMMANDS_BISECT_JOB_H

#include <glib.h>
#include <stdbool.h>

struct job {
    const char *directory; /* NULL for ours */
    int status;            /* the wait status, afterwards */
    char *log;             /* its output, afterwards */
};

/* Fails if the program cannot start, or on Ctrl-C, which ends the program and all that it started. */
bool job_run(struct job *job, const char *const *argv, GError **error);
/* The last lines of the log. */
const char *job_last_lines(const struct job *job);
void job_clear(struct job *job);

typedef struct job job_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(job_t, job_clear)

#endif
