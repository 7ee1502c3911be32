/*
 * One signal, with and without SA_SIGINFO. The handler returns through libc's restorer or the kernel's.
 *
 * @variants plain siginfo
 * @engines qemu ptrace
 * @toolchain static pie
 * @unless ptrace pie i386
 * @vary libc
 * @flags -Wl,-z,now
 * @record --all-stacks --stack-size 32768
 * @stack count on_signal <signal> ... send_signal main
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
