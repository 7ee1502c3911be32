/*
 * A whole run from the entry point: libc's start-up, a constructor, main and an exit handler. Every stack
 * ends in _start.
 *
 * @toolchain pie static
 * @vary libc
 * @record --from _start --all-stacks
 * @stack _start <end>
 * @reaches construct main clean_up
 * @stack[glibc] construct ... _start <end>
 * @stack[glibc] main __wrap_main ... _start <end>
 * @stack[glibc] clean_up ... _start <end>
 */
#include <stdlib.h>

#include "target.h"

static volatile int constructed;

FRAME __attribute__((constructor)) static void construct(void)
{
    constructed = 1;
}

FRAME static void clean_up(void)
{
    constructed = 0;
}

int main(void)
{
    return !constructed || atexit(clean_up);
}
