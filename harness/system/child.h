/* Other programs: finding them, running them, and making sure that none outlives the harness. */
#ifndef UNWINDIFF_HARNESS_SYSTEM_CHILD_H
#define UNWINDIFF_HARNESS_SYSTEM_CHILD_H

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

enum child_stream {
    STREAM_NULL,
    STREAM_INHERIT,
    STREAM_PIPE,
    STREAM_TO_STDERR, /* for output that must stay out of our results */
};

struct child_options {
    enum child_stream input, output, errors;
    const char *directory; /* NULL for ours */
    char **environment;    /* NULL for ours */
    void (*before_exec)(void *data);
    void *data;
};

/* All zeroes is a child that was never started. */
struct child {
    pid_t pid;
    int input, output, errors; /* our ends of the pipes, or -1 */
};

/*
 * Starts a program in a process group of its own, so that Ctrl-C reaches the harness alone. The kernel
 * kills it if the harness dies.
 */
bool child_start(struct child *child, const char *const *argv, const struct child_options *options,
                 GError **error);
/*
 * Closes the pipes, gives the child `grace_ms` to end, then kills its process group. Returns the wait
 * status, or 0 for a child that is not running.
 */
int child_finish(struct child *child, int grace_ms);
/* "exited with status 3" or "was killed by signal 6 (Aborted)". The caller frees it. */
char *child_describe_status(int status);

/* Runs a program to its end and returns its stdout. A failure's message quotes its stderr. */
char *program_output(const char *const *argv, GError **error);

/*
 * The path of a tool. UNWINDIFF_`setting` in the environment, if set, names the tool or a folder that
 * holds it; otherwise PATH is searched. The error names the Debian package. The caller frees the path.
 */
char *tool_find(const char *name, const char *setting, const char *package, GError **error);

/*
 * A path under our own prefix, the folder above bin/, which is laid out alike in build/ and when installed.
 */
char *installed_path(const char *relative);

#endif
