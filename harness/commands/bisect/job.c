#include "harness/commands/bisect/job.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/system/child.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"

#define LOG_BYTES 2000
#define GRACE_MS 3000
#define GROUP_POLL_MS 10

struct redirection {
    int log;
    bool shows_errors;
};

static void redirect(void *data)
{
    const struct redirection *redirection = data;

    dup2(redirection->log, STDOUT_FILENO);
    if (!redirection->shows_errors)
        dup2(redirection->log, STDERR_FILENO);
}

static char *read_last_lines(int log)
{
    char tail[LOG_BYTES + 1] = "";
    off_t start = MAX(lseek(log, 0, SEEK_END) - LOG_BYTES, 0);
    const char *cut = pread(log, tail, LOG_BYTES, start) > 0 && start > 0 ? strchr(tail, '\n') : NULL;

    return g_strchomp(g_strdup(cut ? cut + 1 : tail));
}

/* A step in the group has a build of its own to stop, so the whole group gets time before it is killed. */
static void stop_group(const struct child *child)
{
    kill(-child->pid, SIGTERM);
    for (int waited = 0; waited < GRACE_MS && kill(-child->pid, 0) == 0; waited += GROUP_POLL_MS) {
        waitpid(child->pid, NULL, WNOHANG);
        g_usleep(GROUP_POLL_MS * G_TIME_SPAN_MILLISECOND);
    }
}

static bool wait_for_end(const struct child *child, GError **error)
{
    siginfo_t info;

    while (interrupt_check(error))
        if (waitid(P_PID, child->pid, &info, WEXITED | WNOWAIT) == 0 || errno != EINTR)
            return true;
    stop_group(child);
    return false;
}

bool job_run(struct job *job, const char *const *argv, GError **error)
{
    FILE *log = tmpfile();

    if (!log)
        return fail_errno(error, "cannot make a temporary file");

    struct redirection redirection = {.log = fileno(log), .shows_errors = job->shows_errors};
    struct child_options options = {.output = STREAM_INHERIT,
                                    .errors = STREAM_INHERIT,
                                    .directory = job->directory,
                                    .before_exec = redirect,
                                    .data = &redirection};
    struct child child;
    bool ended = child_start(&child, argv, &options, error) && wait_for_end(&child, error);

    job->status = child_finish(&child, 0);
    g_free(job->log);
    job->log = read_last_lines(fileno(log));
    fclose(log);
    return ended;
}

void job_clear(struct job *job)
{
    g_clear_pointer(&job->log, g_free);
}
