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
 */
#include "parts/signals.h"

#define STACK_SIZE 32768

static volatile unsigned long handler_stack;

FRAME static void on_signal(int number)
{
    handler_stack = (unsigned long)&number;
}

int main(void)
{
#ifdef VARIANT_BELOW
    static
#endif
        char memory[STACK_SIZE];
    stack_t alternate = {.ss_sp = memory, .ss_size = sizeof memory};
    system_call(__NR_sigaltstack, (long)&alternate, 0, 0, 0);
    install_handler(SIGUSR1, on_signal, SA_SIGINFO | SA_ONSTACK);
    send_signal(SIGUSR1);
    return handler_stack - (unsigned long)memory >= sizeof memory;
}
