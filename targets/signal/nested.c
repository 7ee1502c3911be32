/*
 * A signal that arrives in the handler of another: two trampolines in one stack.
 *
 * @variants hosted bare
 * @runtime[bare] freestanding
 * @source[bare] parts/restorer.S
 * @toolchain static
 * @engines qemu ptrace
 * @record --all-stacks --stack-size 32768
 * @stack on_second <signal> ... on_first <signal> ... send_signal main
 * @recovers[bare]
 */
#include "parts/signals.h"

static volatile long received;

FRAME static void on_second(int number)
{
    received += number == SIGUSR2;
}

FRAME static void on_first(int number)
{
    send_signal(SIGUSR2);
    received += number == SIGUSR1;
}

int main(void)
{
    install_handler(SIGUSR1, on_first, SA_SIGINFO);
    install_handler(SIGUSR2, on_second, SA_SIGINFO);
    send_signal(SIGUSR1);
    return received != 2;
}
