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

FRAME static long first_exit(long value)
{
    return opaque(value) + 10;
}

FRAME static long second_exit(long value)
{
    return opaque(value) + 20;
}

FRAME static long three_exits(long way)
{
    long result = HOLDING_PATTERNS(work(way));
    if (result == 0)
        return first_exit(way);
    if (HOLDING_PATTERNS(work(result)) == 1)
        return second_exit(way);
    return opaque(work(way)) + 30;
}

int main(void)
{
    return three_exits(0) != 10 || three_exits(1) != 21 || three_exits(2) != 32;
}
