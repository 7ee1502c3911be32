/*
 * A call through a null pointer. The crash handler's stack has a frame at pc 0, which is not its end.
 *
 * @variants hosted bare
 * @runtime[bare] freestanding
 * @source[bare] ../signal/parts/restorer.S
 * @toolchain static
 * @engines qemu ptrace
 * @record --all-stacks --stack-size 32768
 * @stack on_crash <signal> * call_null main
 * @recovers[bare]
 */
#include "../signal/parts/signals.h"

static long (*volatile nothing)(void);

FRAME static void on_crash(int number)
{
    leave_program(number != SIGSEGV);
}

FRAME static long call_null(void)
{
    return HOLDING_PATTERNS(nothing());
}

int main(void)
{
    install_handler(SIGSEGV, on_crash, SA_SIGINFO);
    call_null();
    return 1;
}
