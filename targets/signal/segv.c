/*
 * A crash handler as programs write them: a store through a null pointer, and siglongjmp out of the handler.
 *
 * @engines qemu ptrace
 * @toolchain static
 * @vary compiler optimization
 * @record --all-stacks --stack-size 32768
 * @stack on_crash <signal> crash risky main
 * @stack recovered main
 */
#include <setjmp.h>

#include "parts/signals.h"

static sigjmp_buf recovery;
static long *volatile nowhere;

FRAME static void on_crash(int number)
{
    siglongjmp(recovery, number);
}

FRAME static long crash(void)
{
    *nowhere = 1;
    return 0;
}

FRAME static long risky(void)
{
    return HOLDING_PATTERNS(crash());
}

FRAME static long recovered(void)
{
    return opaque(0);
}

int main(void)
{
    install_handler(SIGSEGV, on_crash, SA_SIGINFO);
    if (sigsetjmp(recovery, 1) == SIGSEGV)
        return recovered() != 0;
    risky();
    return 1;
}
