/*
 * Three calls deep, with patterned values in the callee-saved registers of every frame.
 *
 * @runtime freestanding
 * @vary compiler optimization frame-pointer protection
 * @stack inner middle outer main
 */
#include "target.h"

FRAME static long inner(long value)
{
    return opaque(value) + 1;
}

FRAME static long middle(long value)
{
    return HOLDING_PATTERNS(inner(value)) + 1;
}

FRAME static long outer(long value)
{
    return HOLDING_PATTERNS(middle(value)) + 1;
}

int main(void)
{
    return outer(0) != 3;
}
