#include "harness/record/engines/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/system/message.h"

/* For a process that will not go: one that has changed its user, or whose tracer does not wait for it. */
#define SECONDS_OF_KILLING 5
#define FIRST_FREE_DESCRIPTOR 3

struct launch {
    const char *const *argv;
    const struct keeper_options *options;
    int socket; /* the program's process sends its pid, waits for a byte, and sends errno if exec fails */
    sigset_t signal_mask;
};

static G_NORETURN void become_program(const struct launch *launch)
{
    int socket = dup2(launch->socket, FIRST_FREE_DESCRIPTOR);
    pid_t self = getpid();
    char byte;

    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* So that a recording repeats. A container may forbid this, and then only the addresses vary. */
    personality(ADDR_NO_RANDOMIZE);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    sigprocmask(SIG_SETMASK, &launch->signal_mask, NULL);
    /* Outside the terminal's process group, a read from it would stop the program. */
    if (isatty(STDIN_FILENO))
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    closefrom(socket + 1);
    if (launch->options->before_exec)
        launch->options->before_exec();
    if (write(socket, &self, sizeof self) == sizeof self && TEMP_FAILURE_RETRY(read(socket, &byte, 1)) == 1) {
        execvp(launch->argv[0], (char *const *)launch->argv);
        (void)!write(socket, &errno, sizeof errno);
    }
    _exit(EXIT_FAILURE);
}

/* False once the program has ended. It stays a zombie, so that no other process or group gets its number. */
static bool reap_all_but(pid_t program)
{
    for (;;) {
        siginfo_t info = {0};

        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || info.si_pid == program)
            return false;
        if (info.si_pid == 0)
            return true;
        waitpid(info.si_pid, NULL, __WALL);
    }
}

static void await_end_of_program_or_harness(pid_t program, int pipe)
{
    sigset_t children;

    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);

    struct pollfd watched[] = {{.fd = pipe, .events = POLLIN},
                               {.fd = signalfd(-1, &children, SFD_NONBLOCK), .events = POLLIN}};
    struct signalfd_siginfo ignored;

    while (reap_all_but(program) && !watched[0].revents) {
        poll(watched, G_N_ELEMENTS(watched), -1);
        (void)!read(watched[1].fd, &ignored, sizeof ignored);
    }
}

/* A child that has not been waited for keeps its number, so no other process can be hit. */
static void kill_child(long pid)
{
    if (pid <= 1 || pid > INT_MAX ||
        waitid(P_PID, pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
        return;
    kill(pid, SIGKILL);
}

/* Those that do not fit are left for the next call. */
static void kill_children(void)
{
    char list[4096] = "";
    int descriptor = open("/proc/thread-self/children", O_RDONLY);

    if (descriptor < 0)
        return;
    (void)!read(descriptor, list, sizeof list - 1);
    close(descriptor);
    for (char *next = list, *end; *next; next = end + 1) {
        long pid = strtol(next, &end, 10);

        if (*end != ' ')
            break;
        kill_child(pid);
    }
}

/* The children of each process that dies become the keeper's. Returns the program's wait status. */
static int kill_descendants(pid_t program)
{
    gint64 deadline = g_get_monotonic_time() + SECONDS_OF_KILLING * G_TIME_SPAN_SECOND;
    int program_status = W_EXITCODE(0, SIGKILL);
    pid_t ended = 0;

    if (program > 1 && getpgid(program) == program)
        kill(-program, SIGKILL);
    kill_child(program);
    while (ended >= 0 && g_get_monotonic_time() < deadline) {
        int status;

        kill_children();
        while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0)
            if (ended == program)
                program_status = status;
        if (ended == 0)
            g_usleep(500);
    }
    return program_status;
}

static G_NORETURN void end_with(int status)
{
    if (WIFSIGNALED(status)) {
        sigset_t fatal;

        sigemptyset(&fatal);
        sigaddset(&fatal, WTERMSIG(status));
        prctl(PR_SET_DUMPABLE, 0);
        signal(WTERMSIG(status), SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &fatal, NULL);
        raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}

static G_NORETURN void become_keeper(struct launch *launch, int pipe)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &launch->signal_mask);
    signal(SIGCHLD, SIG_DFL);
    /* Whatever kills the harness by its group or by its name must spare the keeper. */
    setpgid(0, 0);
    prctl(PR_SET_NAME, "record-keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

    pid_t program = fork();

    if (program < 0)
        _exit(EXIT_FAILURE);
    if (program == 0)
        become_program(launch);
    dup2(pipe, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    await_end_of_program_or_harness(program, STDIN_FILENO);
    end_with(kill_descendants(program));
}

static bool is_child_of(pid_t pid, pid_t parent)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *line = g_strdup_printf("\nPPid:\t%d\n", parent);
    g_autofree char *status = NULL;

    return pid > 1 && g_file_get_contents(path, &status, NULL, NULL) && strstr(status, line);
}

static bool lead_to_exec(struct keeper *keeper, const struct launch *launch, int socket, GError **error)
{
    pid_t program = 0;
    int cause = 0;

    if (TEMP_FAILURE_RETRY(read(socket, &program, sizeof program)) != sizeof program ||
        !is_child_of(program, keeper->pid))
        return fail(error, "cannot make a process for %s", launch->argv[0]);
    keeper->program = program;
    if (launch->options->attach && !launch->options->attach(program, error))
        return false;
    if (send(socket, "", 1, MSG_NOSIGNAL) != 1 || TEMP_FAILURE_RETRY(read(socket, &cause, sizeof cause)) < 0)
        cause = errno;
    return !cause || fail(error, "cannot run %s: %s", launch->argv[0], g_strerror(cause));
}

bool keeper_start(struct keeper *keeper, const char *const *argv, const struct keeper_options *options,
                  GError **error)
{
    int ends[2] = {-1, -1}, sockets[2] = {-1, -1};
    bool has_descriptors =
        pipe2(ends, O_CLOEXEC) == 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0;
    struct launch launch = {.argv = argv, .options = options, .socket = sockets[1]};
    pid_t pid = has_descriptors ? fork() : -1;

    if (pid == 0)
        become_keeper(&launch, ends[0]);
    if (pid < 0) {
        set_errno_error(error, "cannot run %s", argv[0]);
        close(ends[1]);
    }
    *keeper = (struct keeper){.pid = MAX(pid, 0), .pipe = ends[1]};
    close(ends[0]);
    close(sockets[1]);

    bool started = pid > 0 && lead_to_exec(keeper, &launch, sockets[0], error);

    close(sockets[0]);
    return started;
}

void keeper_finish(struct keeper *keeper)
{
    if (keeper->pid <= 0)
        return;
    close(keeper->pipe);
    TEMP_FAILURE_RETRY(waitpid(keeper->pid, NULL, 0));
    keeper->pid = 0;
}
