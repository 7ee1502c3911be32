#include "harness/commands/bisect/job.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/system/child.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"

#define SHOWN_BYTES 2000
#define GRACE_MS 3000
#define GROUP_POLL_MS 10

static void redirect(void *log)
{
    dup2(*(int *)log, STDOUT_FILENO);
    dup2(*(int *)log, STDERR_FILENO);
}

static char *read_log(FILE *log)
{
    GString *text = g_string_new(NULL);

    rewind(log);
    for (int byte; (byte = getc(log)) != EOF;)
        if (byte)
            g_string_append_c(text, (char)byte);
    return g_strchomp(g_string_free(text, FALSE));
}

const char *job_last_lines(const struct job *job)
{
    size_t length = strlen(job->log);
    const char *tail = job->log + length - MIN(length, SHOWN_BYTES);
    const char *cut = tail > job->log ? strchr(tail, '\n') : NULL;

    return cut ? cut + 1 : tail;
}

/* A build may have files of its own to clean up, so the whole group gets time before it is killed. */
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

    int descriptor = fileno(log);
    struct child_options options = {.output = STREAM_INHERIT,
                                    .errors = STREAM_INHERIT,
                                    .directory = job->directory,
                                    .before_exec = redirect,
                                    .data = &descriptor};
    struct child child;
    bool ended = child_start(&child, argv, &options, error) && wait_for_end(&child, error);

    job->status = child_finish(&child, 0);
    g_free(job->log);
    job->log = read_log(log);
    fclose(log);
    return ended;
}

void job_clear(struct job *job)
{
    g_clear_pointer(&job->log, g_free);
}
