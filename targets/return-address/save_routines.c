/*
 * At -Os, GCC for ppc64le leaves the saving and restoring of many registers to routines that the linker
 * supplies. They have no CFI. One runs with its caller's return address in r0, and the other returns for its
 * caller.
 *
 * @architectures ppc64le
 * @runtime freestanding
 * @toolchain Os
 * @shows objdump --disassemble=saves_many "(?s)bl .*<_savegpr0_\d+>.*\sb .*<_restgpr0_\d+>"
 * @stack leaf saves_many main
 * @cause no-cfi
 */
#include "target.h"

static FRAME long leaf(void)
{
    return opaque(0);
}

static FRAME long saves_many(void)
{
    long first = PATTERN(6), second = PATTERN(7), third = PATTERN(8), fourth = PATTERN(9);
    long result = HOLDING_PATTERNS(leaf());

    opaque(first), opaque(second), opaque(third), opaque(fourth);
    return result;
}

int main(void)
{
    return opaque(saves_many());
}
