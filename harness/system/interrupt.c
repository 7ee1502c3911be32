#include "harness/system/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "harness/system/message.h"

/* A signal that arrives just before poll() starts is noticed within this time. */
#define POLL_SLICE_MS 200

static volatile sig_atomic_t arrived;

static void note_signal(int number)
{
    arrived = number;
}

/* Inputs are mapped, and the kernel's only way to say that one has shrunk is SIGBUS. */
static void give_up_on_mapped_file(int number)
{
    static const char text[] = "unwindiff: an input file was cut short while it was being read\n";

    (void)number;
    (void)!write(STDERR_FILENO, text, sizeof text - 1);
    _exit(2);
}

void interrupt_install(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = note_signal};

    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct sigaction before;

        /* nohup asks for SIGHUP to stay ignored. */
        if (signals[i] == SIGHUP && sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler == SIG_IGN)
            continue;
        sigaction(signals[i], &action, NULL);
    }
    signal(SIGBUS, give_up_on_mapped_file);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

bool interrupt_check(GError **error)
{
    return !arrived || fail(error, "interrupted by signal %d (%s)", (int)arrived, g_strsignal(arrived));
}

void interrupt_pass_on(void)
{
    if (arrived) {
        signal(arrived, SIG_DFL);
        raise(arrived);
    }
}

enum wait_result wait_for_any(struct pollfd *requests, size_t count, gint64 deadline, GError **error)
{
    while (interrupt_check(error)) {
        gint64 left_ms = (deadline - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND;
        int ready = poll(requests, count, CLAMP(left_ms + 1, 0, POLL_SLICE_MS));

        if (ready > 0)
            return WAIT_READY;
        if (ready < 0 && errno != EINTR) {
            set_errno_error(error, "cannot wait for a child process");
            break;
        }
        if (ready == 0 && g_get_monotonic_time() >= deadline)
            return WAIT_TIMED_OUT;
    }
    return WAIT_FAILED;
}

enum wait_result wait_for(int descriptor, short events, gint64 deadline, GError **error)
{
    return wait_for_any(&(struct pollfd){.fd = descriptor, .events = events}, 1, deadline, error);
}
