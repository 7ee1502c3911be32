/*
 * A handler on an alternate stack that lies above or below the thread's own. From above, SP goes down on the
 * way to the root, which an unwinder may take for a loop.
 *
 * @variants above below
 * @engines qemu ptrace
 * @toolchain static
 * @flags -pthread
 * @record --from worker --all-stacks --stack-size 32768
 * @stack on_signal <signal> ... send_signal worker
 */
#include <pthread.h>
#include <stdint.h>

#include "parts/signals.h"

#ifdef VARIANT_ABOVE
enum {
    THREAD,
    GAP,
    ALTERNATE,
    STACKS
};
#else
enum {
    ALTERNATE,
    GAP,
    THREAD,
    STACKS
};
#endif

static _Alignas(4096) char stacks[STACKS][256 * 1024];
static volatile int ran_on_alternate;

FRAME static void on_signal(int number)
{
    ran_on_alternate = (uintptr_t)&number - (uintptr_t)stacks[ALTERNATE] < sizeof *stacks;
}

FRAME static void *worker(void *argument)
{
    stack_t alternate = {.ss_sp = stacks[ALTERNATE], .ss_size = sizeof *stacks};
    sigaltstack(&alternate, NULL);
    send_signal(SIGUSR1);
    return argument;
}

int main(void)
{
    install_handler(SIGUSR1, on_signal, SA_SIGINFO | SA_ONSTACK);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stacks[THREAD], sizeof *stacks);
    pthread_t thread;
    return pthread_create(&thread, &attributes, worker, NULL) || pthread_join(thread, NULL) ||
           !ran_on_alternate;
}
