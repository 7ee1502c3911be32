/*
 * Ctrl-C, SIGTERM and SIGHUP. They only set a flag and interrupt blocking calls, so long work unwinds
 * through its ordinary error path and cleans up as it goes.
 */
#ifndef UNWINDIFF_HARNESS_SYSTEM_INTERRUPT_H
#define UNWINDIFF_HARNESS_SYSTEM_INTERRUPT_H

#include <glib.h>
#include <poll.h>
#include <stdbool.h>

/* Also turns SIGPIPE and SIGXFSZ into failed writes, and SIGBUS into a message. */
void interrupt_install(void);
/* Fails once one of the signals has arrived. Every long loop and every retry after EINTR calls this. */
bool interrupt_check(GError **error);
/* Dies of the signal that arrived, if one did, so that a calling shell stops too. */
void interrupt_pass_on(void);

enum wait_result {
    WAIT_READY,
    WAIT_TIMED_OUT,
    WAIT_FAILED, /* as after an interrupt; the error is set */
};

/* Waits for poll() events until `deadline` on g_get_monotonic_time()'s clock. */
enum wait_result wait_for(int descriptor, short events, gint64 deadline, GError **error);
enum wait_result wait_for_any(struct pollfd *requests, size_t count, gint64 deadline, GError **error);

#endif
