/*
 * Leaves: one with no frame, one with locals (in the red zone, where there is one), and one that is short of
 * registers and so saves its caller's.
 *
 * @runtime freestanding
 * @vary compiler optimization frame-pointer protection
 * @reaches frameless with_locals short_of_registers
 */
#include "target.h"

FRAME static long frameless(long value)
{
    return value + 1;
}

FRAME static long with_locals(long value)
{
    volatile long locals[4];
    locals[value & 3] = value;
    return locals[value & 3] + 1;
}

FRAME static long short_of_registers(long value)
{
    return HOLDING_PATTERNS(HOLDING_PATTERNS(HOLDING_PATTERNS(HOLDING_PATTERNS(opaque(value))))) + 1;
}

int main(void)
{
    return HOLDING_PATTERNS(short_of_registers(with_locals(frameless(0)))) != 3;
}
