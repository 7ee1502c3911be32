/*
 * A function in two pieces. The cold one has an FDE of its own, which starts with the frame already built.
 *
 * @runtime freestanding
 * @architectures i386 x86_64 aarch64
 * @vary frame-pointer
 * @flags -freorder-blocks-and-partition
 * @stack rare split.cold main
 */
#include "target.h"

__attribute__((cold, noinline)) long rare(long value)
{
    return opaque(value) + 100;
}

FRAME static long usual(long value)
{
    return opaque(value);
}

FRAME long split(long value)
{
    long result = HOLDING_PATTERNS(usual(value));
    if (result)
        result = rare(result) + usual(0);
    return opaque(usual(result)) + 1;
}

int main(void)
{
    return split(0) != 1 || split(1) != 102;
}
