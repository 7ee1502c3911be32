/*
 * A whole run from the entry point: libc's start-up, a constructor, main and an exit handler. Every stack
 * ends in _start, but on ppc64le, where that makes a tail call. On arm and s390x its symbol has no size.
 *
 * @toolchain pie static
 * @vary libc
 * @record --from _start --all-stacks
 * @stack _start <end>
 * @no-cause[arm] bad-cfi
 * @reaches construct main clean_up
 * @stack[glibc !arm|ppc64le|s390x] construct ... _start <end>
 * @stack[glibc !arm|ppc64le|s390x] main __wrap_main ... _start <end>
 * @stack[glibc !arm|ppc64le|s390x] clean_up ... _start <end>
 * @stack[arm|s390x] main __wrap_main ... __libc_start_main * <end>
 * @stack[ppc64le] main __wrap_main ... __libc_start_main <end>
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
