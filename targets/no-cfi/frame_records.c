/*
 * Code that keeps the records which the kernel follows. A walk along them misses a caller wherever a
 * function's own record is not in place, and that is no fault of the walker's.
 *
 * @runtime freestanding
 * @toolchain fp
 * @flags[arm] -marm -mapcs-frame
 * @flags[s390x] -mbackchain
 * @stack leaf inner outer main
 * @by fp cause no-frame-pointer
 * @by fp no-cause unwinder guess unknown bad-cfi
 * @walks-records inner outer main
 */
#include "target.h"

static FRAME long leaf(void)
{
    return opaque(0);
}

static FRAME long inner(void)
{
    return HOLDING_PATTERNS(leaf());
}

static FRAME long outer(void)
{
    return HOLDING_PATTERNS(inner());
}

int main(void)
{
    return opaque(outer());
}
