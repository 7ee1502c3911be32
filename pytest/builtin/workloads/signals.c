/* Both kinds of signal frame, one inside the other. */
#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t seen;

static void inner(int number, siginfo_t *information, void *context)
{
    (void)context;
    seen = number + (information->si_pid == getpid());
}

static void outer(int number)
{
    raise(SIGUSR2);
    seen += number;
}

int main(void)
{
    signal(SIGUSR1, outer);
    sigaction(SIGUSR2, &(struct sigaction){.sa_sigaction = inner, .sa_flags = SA_SIGINFO}, NULL);
    raise(SIGUSR1);
    return !seen;
}
