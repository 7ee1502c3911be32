/*
 * What compilers write for ARM without -g: EHABI alone, for Thumb code or for ARM code.
 *
 * @architectures arm
 * @variants thumb wide
 * @runtime freestanding
 * @vary compiler optimization frame-pointer
 * @flags -g0
 * @flags[thumb] -mthumb
 * @flags[wide] -marm
 * @lacks readelf --sections "\.debug_frame"
 * @stack leaf variable outer main
 * @cause outside-body
 * @no-cause bad-cfi
 * @recovers
 */
#include "target.h"

static FRAME long leaf(long value)
{
    return opaque(value);
}

static FRAME long variable(long size)
{
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): outer() never passes 0 */
    char *buffer = __builtin_alloca(size);

    escape(buffer);
    return HOLDING_PATTERNS(leaf(0));
}

static FRAME long outer(long count)
{
    if (opaque(count) == 0)
        return 0;
    return HOLDING_PATTERNS(variable(count));
}

int main(void)
{
    return opaque(outer(0) + outer(24));
}
