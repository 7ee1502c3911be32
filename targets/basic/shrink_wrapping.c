/*
 * A function whose fast path returns before the prologue, which the compiler moves onto the slow path.
 *
 * @runtime freestanding
 * @vary compiler frame-pointer
 * @branches-before-prologue[x86_64|aarch64] wrapped
 * @stack slow_path wrapped main
 */
#include "target.h"

FRAME static long slow_path(long value)
{
    return opaque(value) + 1;
}

FRAME static long wrapped(long value)
{
    if (__builtin_expect(value == 0, 1))
        return 0;
    return HOLDING_PATTERNS(slow_path(value)) + 1;
}

int main(void)
{
    return wrapped(0) != 0 || wrapped(1) != 3;
}
