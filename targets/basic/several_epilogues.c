/*
 * A function that leaves by three epilogues, with code that still has the frame between them.
 *
 * @runtime freestanding
 * @vary compiler frame-pointer protection
 * @emits[gcc] DW_CFA_remember_state DW_CFA_restore_state
 * @stack first_exit main
 * @stack second_exit main
 * @stack work three_exits main
 */
#include "target.h"

FRAME static long work(long value)
{
    return opaque(value);
}

/* On i386, clang makes no tail call that would pass an argument on the stack. */
FRAME static long first_exit(void)
{
    return opaque(10);
}

FRAME static long second_exit(void)
{
    return opaque(21);
}

FRAME static long three_exits(long way)
{
    long result = HOLDING_PATTERNS(work(way));
    if (result == 0)
        return first_exit();
    if (HOLDING_PATTERNS(work(result)) == 1)
        return second_exit();
    return opaque(work(way)) + 30;
}

int main(void)
{
    return three_exits(0) != 10 || three_exits(1) != 21 || three_exits(2) != 32;
}
