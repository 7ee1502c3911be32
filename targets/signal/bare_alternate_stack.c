/*
 * An alternate stack without libc: in the program's data, far below the main stack, or in main's own frame,
 * above the frames that the signal interrupts.
 *
 * @variants above below
 * @runtime freestanding
 * @source parts/restorer.S
 * @engines qemu ptrace
 * @record --all-stacks --stack-size 49152
 * @stack on_signal <signal> system_call send_signal main
 * @recovers[!arm]
 * @recovers[arm below]
 */
#include "parts/signals.h"

#define STACK_SIZE 32768

static stack_t alternate = {.ss_size = STACK_SIZE};
static volatile int ran_on_alternate;

FRAME static void on_signal(int number)
{
    ran_on_alternate = (unsigned long)&number - (unsigned long)alternate.ss_sp < STACK_SIZE;
}

int main(void)
{
#ifdef VARIANT_BELOW
    static
#endif
        char memory[STACK_SIZE];
    alternate.ss_sp = memory;
    system_call(__NR_sigaltstack, (long)&alternate, 0, 0, 0);
    install_handler(SIGUSR1, on_signal, SA_SIGINFO | SA_ONSTACK);
    send_signal(SIGUSR1);
    return !ran_on_alternate;
}
