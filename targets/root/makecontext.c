/*
 * A coroutine on a stack of its own, which yields once and then ends. Its stack does not lead to main.
 *
 * @toolchain static
 * @record --all-stacks
 * @stack work coroutine * <end>
 * @stack work main
 */
#include <ucontext.h>

#include "target.h"

static ucontext_t main_context, coroutine_context;
static char coroutine_stack[16384];
static long steps;

FRAME static long work(void)
{
    return ++steps;
}

FRAME static void coroutine(void)
{
    HOLDING_PATTERNS(work());
    swapcontext(&coroutine_context, &main_context);
    opaque(work());
}

int main(void)
{
    getcontext(&coroutine_context);
    coroutine_context.uc_stack = (stack_t){.ss_sp = coroutine_stack, .ss_size = sizeof coroutine_stack};
    coroutine_context.uc_link = &main_context;
    makecontext(&coroutine_context, coroutine, 0);
    swapcontext(&main_context, &coroutine_context);
    work();
    swapcontext(&main_context, &coroutine_context);
    return steps != 3;
}
