#include "harness/gdb/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "harness/system/child.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

#define SOCKET_NAME "remote"
#define KEPT_COMPLAINT_BYTES 2048
/* Limits are on CPU time, so that a busy machine changes no answer. This one catches a GDB that sleeps. */
#define WALL_TIME_FACTOR 24

struct gdb_process {
    struct child child;
    clockid_t cpu_clock;
    char *folder; /* holds the socket until GDB has connected */
    int listener, connection;
    struct server server;
    GString *received, *replies; /* of the remote protocol */
    GString *line;               /* GDB's standard output */
    GString *complaints;         /* the end of its standard error */
};

char *gdb_find(GError **error)
{
    return tool_find("gdb-multiarch", "GDB", "gdb-multiarch", error);
}

static void close_descriptor(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static bool start_listening(struct gdb_process *process, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    process->folder = g_dir_make_tmp("unwindiff-gdb-XXXXXX", error);
    if (!process->folder)
        return false;

    /* The folder's own path may be too long for a socket address. */
    int folder = open(process->folder, O_PATH | O_CLOEXEC);

    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME, folder);
    process->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(process->listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(process->listener, 1) != 0) {
        set_errno_error(error, "cannot make a socket for GDB in %s", process->folder);
        close_descriptor(&folder);
        return false;
    }
    close_descriptor(&folder);
    return true;
}

static void stop_listening(struct gdb_process *process)
{
    if (!process->folder)
        return;

    g_autofree char *socket_path = g_build_filename(process->folder, SOCKET_NAME, NULL);

    close_descriptor(&process->listener);
    unlink(socket_path);
    rmdir(process->folder);
    g_clear_pointer(&process->folder, g_free);
}

static void forbid_core_dumps(G_GNUC_UNUSED void *data)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

static bool start_child(struct gdb_process *process, const char *path, GError **error)
{
    g_autofree char *script = installed_path("share/unwindiff/gdb_backtrace.py");
    g_autofree char *program = g_canonicalize_filename(path, NULL);
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "DEBUGINFOD_URLS");
    const char *argv[] = {program, "-nx",  "-batch", "-eiex", "set python ignore-environment on",
                          "-x",    script, NULL};
    struct child_options options = {
        .input = STREAM_PIPE,
        .output = STREAM_PIPE,
        .errors = STREAM_PIPE,
        .directory = process->folder,
        .environment = environment,
        .before_exec = forbid_core_dumps,
    };

    if (access(script, R_OK) != 0)
        return fail_errno(error, "cannot read %s, which is installed with unwindiff", script);
    if (!child_start(&process->child, argv, &options, error))
        return false;
    process->cpu_clock = CLOCK_MONOTONIC;
    clock_getcpuclockid(process->child.pid, &process->cpu_clock);
    return true;
}

struct gdb_process *gdb_process_start(const char *path, const struct gdb_live_program *program,
                                      GError **error)
{
    struct gdb_process *process = g_new(struct gdb_process, 1);

    *process = (struct gdb_process){
        .listener = -1,
        .connection = -1,
        .server = {.program = program, .acknowledges = true},
        .received = g_string_new(NULL),
        .replies = g_string_new(NULL),
        .line = g_string_new(NULL),
        .complaints = g_string_new(NULL),
    };
    if (start_listening(process, error) && start_child(process, path, error))
        return process;
    gdb_process_destroy(process);
    return NULL;
}

/* Closes the descriptor at its end. */
static void receive(int *descriptor, GString *text)
{
    char bytes[16384];
    ssize_t size = read(*descriptor, bytes, sizeof bytes);

    if (size > 0)
        g_string_append_len(text, bytes, size);
    else if (size == 0 || errno != EINTR)
        close_descriptor(descriptor);
}

/* A failure means that GDB is gone, which the end of its output shows too. */
static void transmit(int descriptor, const char *bytes, size_t size)
{
    while (size) {
        ssize_t sent = write(descriptor, bytes, size);

        if (sent <= 0)
            return;
        bytes += sent;
        size -= sent;
    }
}

static bool serve(struct gdb_process *process, GError **error)
{
    if (process->listener >= 0) {
        process->connection = accept4(process->listener, NULL, NULL, SOCK_CLOEXEC);
        stop_listening(process);
        return process->connection >= 0 || fail_errno(error, "cannot accept GDB's connection");
    }
    receive(&process->connection, process->received);
    g_string_truncate(process->replies, 0);
    if (!server_answer(&process->server, process->received, process->replies, error))
        return false;
    transmit(process->connection, process->replies->str, process->replies->len);
    return true;
}

static void receive_complaints(struct gdb_process *process)
{
    receive(&process->child.errors, process->complaints);
    if (process->complaints->len > KEPT_COMPLAINT_BYTES)
        g_string_erase(process->complaints, 0, process->complaints->len - KEPT_COMPLAINT_BYTES);
}

/* Waits a moment for GDB, and deals with whatever it has sent. */
static bool attend(struct gdb_process *process, GError **error)
{
    struct pollfd watched[] = {
        {.fd = process->listener >= 0 ? process->listener : process->connection, .events = POLLIN},
        {.fd = process->child.errors, .events = POLLIN},
        {.fd = process->child.output, .events = POLLIN},
    };

    if (poll(watched, G_N_ELEMENTS(watched), 250) < 0 && errno != EINTR)
        return fail_errno(error, "cannot wait for GDB");
    if (watched[0].revents && !serve(process, error))
        return false;
    if (watched[1].revents)
        receive_complaints(process);
    if (watched[2].revents)
        receive(&process->child.output, process->line);
    return interrupt_check(error);
}

static gint64 cpu_time(const struct gdb_process *process)
{
    struct timespec time = {0};

    clock_gettime(process->cpu_clock, &time);
    return time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

static const char *describe_death(struct gdb_process *process)
{
    g_autofree char *ending = child_describe_status(child_finish(&process->child, 1000));
    g_autofree char *complaints = printable(g_strstrip(g_strdelimit(process->complaints->str, "\n", ' ')));

    g_string_printf(process->line, "GDB %s%s%s", ending, *complaints ? ": " : "", complaints);
    return process->line->str;
}

enum gdb_outcome gdb_process_ask(struct gdb_process *process, const char *request,
                                 const struct gdb_live_stop *stop, unsigned cpu_seconds, const char **reply,
                                 GError **error)
{
    gint64 allowance = (gint64)cpu_seconds * G_USEC_PER_SEC;
    gint64 wall_start = g_get_monotonic_time();
    gint64 cpu_start = cpu_time(process);
    GString *line = process->line;

    process->server.stop = stop;
    g_string_truncate(line, 0);
    g_string_truncate(process->complaints, 0);
    transmit(process->child.input, request, strlen(request));
    while (!line->len || line->str[line->len - 1] != '\n') {
        gint64 waited = g_get_monotonic_time() - wall_start;

        if (process->child.output < 0) {
            *reply = describe_death(process);
            return GDB_DIED;
        }
        if (waited > allowance &&
            (cpu_time(process) - cpu_start > allowance || waited > allowance * WALL_TIME_FACTOR)) {
            g_string_printf(line, "GDB gave no answer in %u s", cpu_seconds);
            *reply = line->str;
            return GDB_HUNG;
        }
        if (!attend(process, error))
            return GDB_FAILED;
    }
    *reply = g_string_truncate(line, line->len - 1)->str;
    if (line->str[0] != '!')
        return GDB_REPLIED;
    set_error(error, "our script gdb_backtrace.py failed, which is no fault of GDB's: %s", line->str + 1);
    return GDB_FAILED;
}

void gdb_process_destroy(struct gdb_process *process)
{
    if (!process)
        return;
    child_finish(&process->child, 0);
    stop_listening(process);
    close_descriptor(&process->connection);
    g_string_free(process->received, true);
    g_string_free(process->replies, true);
    g_string_free(process->line, true);
    g_string_free(process->complaints, true);
    g_free(process);
}
