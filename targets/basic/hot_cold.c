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

FRAME __attribute__((cold)) static long rare(long value)
{
    return opaque(value) + 100;
}

FRAME static long usual(long value)
{
    return opaque(value);
}

FRAME static long split(long value)
{
    long result = HOLDING_PATTERNS(usual(value));
    if (result)
        result = HOLDING_PATTERNS(rare(result));
    return opaque(usual(result)) + 1;
}

int main(void)
{
    return split(0) != 1 || split(1) != 102;
}
