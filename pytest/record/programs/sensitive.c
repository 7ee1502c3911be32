/* Prints all that an interruption could disturb: floating point, errno, signals, children and descriptors. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "landmarks.h"

static volatile sig_atomic_t profiling_signals, child_signals;

static FRAME void count(int signal)
{
    profiling_signals += signal == SIGPROF;
    child_signals += signal == SIGCHLD;
}

static FRAME double work(double value)
{
    errno = EDOM;
    for (int i = 1; i < 4; i++)
        value = value * 1.5 + 1.0 / i;
    return value;
}

static FRAME double observed(double value, const sigset_t *blocked)
{
    value = work(value);
    sigprocmask(SIG_UNBLOCK, blocked, NULL);
    return value + work(value);
}

int main(int argc, char **argv)
{
    sigset_t blocked;

    (void)argv;
    sigfillset(&blocked);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGPROF, count);
    signal(SIGCHLD, count);
    raise(SIGPROF);

    double value = observed(argc, &blocked);
    int error = errno;

    printf("%.12f errno %d, signals %d and %d, ", value, error, profiling_signals, child_signals);
    printf("child %d, descriptor %d\n", wait(NULL), dup(0));
    return 0;
}
