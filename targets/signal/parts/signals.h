/* Signals through libc, or through bare system calls with the restorer of restorer.S. */
#ifndef UNWINDIFF_TARGETS_SIGNAL_PARTS_SIGNALS_H
#define UNWINDIFF_TARGETS_SIGNAL_PARTS_SIGNALS_H

#include "target.h"

#ifdef FREESTANDING

#include <asm/signal.h>
#include <asm/unistd.h>

void restorer(void);
void plain_restorer(void);

/* As rt_sigaction takes it. */
struct kernel_action {
    void (*handler)(int);
    unsigned long flags;
#ifdef SA_RESTORER
    void (*restorer)(void);
#endif
    unsigned long long mask;
};

static inline void install_handler(int number, void (*handler)(int), unsigned long flags)
{
    struct kernel_action action = {.handler = handler, .flags = flags};
#ifdef SA_RESTORER
    action.flags |= SA_RESTORER;
    action.restorer = flags & SA_SIGINFO ? restorer : plain_restorer;
#endif
    system_call(__NR_rt_sigaction, number, (long)&action, 0, sizeof action.mask);
}

#else

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define system_call syscall

static inline void install_handler(int number, void (*handler)(int), int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    sigaction(number, &action, NULL);
}

#endif

/* The handler runs before this returns. */
FRAME static long send_signal(int number)
{
    return HOLDING_PATTERNS(system_call(__NR_tkill, system_call(__NR_gettid, 0, 0, 0, 0), number, 0, 0));
}

static inline void leave_program(int status)
{
    system_call(__NR_exit_group, status, 0, 0, 0);
}

#endif
