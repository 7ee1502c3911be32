/*
 * A handler that returns through a restorer of the program's own, which has no CFI.
 *
 * @variants plain siginfo
 * @architectures i386 x86_64 aarch64
 * @runtime freestanding
 * @source parts/restorer.S
 * @engines qemu ptrace
 * @record --all-stacks --stack-size 32768
 * @stack count on_signal <signal> system_call send_signal main
 * @reaches[siginfo] restorer
 * @reaches[plain] plain_restorer
 * @recovers
 */
#include "parts/signals.h"

static volatile long received;

FRAME static long count(void)
{
    return ++received;
}

FRAME static void on_signal(int number)
{
    opaque(HOLDING_PATTERNS(count()) + number);
}

int main(void)
{
#ifdef VARIANT_SIGINFO
    install_handler(SIGUSR1, on_signal, SA_SIGINFO);
#else
    install_handler(SIGUSR1, on_signal, 0);
#endif
    send_signal(SIGUSR1);
    return received != 1;
}
