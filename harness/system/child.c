#include "harness/system/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/system/message.h"

static void set_up_child(gpointer data)
{
    const struct child_options *options = data;

    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    if (options->output == STREAM_TO_STDERR)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (options->before_exec)
        options->before_exec(options->data);
}

bool child_start(struct child *child, const char *const *argv, const struct child_options *options,
                 GError **error)
{
    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH | G_SPAWN_CLOEXEC_PIPES;
    g_autoptr(GError) fault = NULL;

    if (options->input == STREAM_INHERIT)
        flags |= G_SPAWN_CHILD_INHERITS_STDIN;
    if (options->output == STREAM_NULL)
        flags |= G_SPAWN_STDOUT_TO_DEV_NULL;
    if (options->errors == STREAM_NULL)
        flags |= G_SPAWN_STDERR_TO_DEV_NULL;
    *child = (struct child){.input = -1, .output = -1, .errors = -1};
    if (g_spawn_async_with_pipes(options->directory, (char **)argv, options->environment, flags, set_up_child,
                                 (gpointer)options, &child->pid,
                                 options->input == STREAM_PIPE ? &child->input : NULL,
                                 options->output == STREAM_PIPE ? &child->output : NULL,
                                 options->errors == STREAM_PIPE ? &child->errors : NULL, &fault))
        return true;
    child->pid = 0;
    return fail(error, "cannot run %s: %s", argv[0], fault->message);
}

static void close_pipe(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* Leaves the child a zombie, so that its process group's number cannot be reused before we kill the group. */
static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};

    return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == pid;
}

int child_finish(struct child *child, int grace_ms)
{
    int status = 0;

    if (child->pid <= 0)
        return 0;
    close_pipe(&child->input);
    close_pipe(&child->output);
    close_pipe(&child->errors);

    gint64 deadline = g_get_monotonic_time() + grace_ms * G_TIME_SPAN_MILLISECOND;

    while (!has_ended(child->pid) && g_get_monotonic_time() < deadline)
        g_usleep(500);
    kill(-child->pid, SIGKILL);
    kill(child->pid, SIGKILL);
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    child->pid = 0;
    return status;
}

char *child_describe_status(int status)
{
    if (WIFSIGNALED(status))
        return g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(status),
                               g_strsignal(WTERMSIG(status)));
    return g_strdup_printf("exited with status %d", WEXITSTATUS(status));
}

char *program_output(const char *const *argv, GError **error)
{
    g_autofree char *output = NULL;
    g_autofree char *errors = NULL;
    int status;

    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, &errors, &status,
                      error))
        return NULL;
    if (status != 0) {
        g_autofree char *ending = child_describe_status(status);

        set_error(error, "%s %s: %s", argv[0], ending, g_strstrip(errors));
        return NULL;
    }
    return g_steal_pointer(&output);
}

char *tool_find(const char *name, const char *setting, const char *package, GError **error)
{
    g_autofree char *variable = setting ? g_strconcat("UNWINDIFF_", setting, NULL) : NULL;
    const char *choice = variable ? g_getenv(variable) : NULL;

    if (!choice || !*choice) {
        char *found = g_find_program_in_path(name);

        if (!found)
            set_error(error, "%s is not installed; it is in the package %s", name, package);
        return found;
    }

    g_autofree char *wanted =
        g_file_test(choice, G_FILE_TEST_IS_DIR) ? g_build_filename(choice, name, NULL) : g_strdup(choice);
    char *found = g_find_program_in_path(wanted);

    if (!found)
        set_error(error, "%s is set, but %s is not a program", variable, wanted);
    return found;
}

char *installed_path(const char *relative)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *path = g_build_filename(program ? program : ".", "..", "..", relative, NULL);

    return g_canonicalize_filename(path, NULL);
}
