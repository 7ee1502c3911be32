/*
 * A frame whose size is known only at run time, so the CFA must come from the frame pointer. The callee uses
 * that register for something else, where it may.
 *
 * @variants alloca vla
 * @runtime freestanding
 * @vary compiler optimization frame-pointer
 * @no-cause[s390x] dump-limit
 * @stack leaf busy_callee grow main
 */
#include "target.h"

FRAME static long leaf(char *buffer)
{
    escape(buffer);
    return 1;
}

FRAME static long busy_callee(char *buffer)
{
    return HOLDING_PATTERNS(leaf(buffer));
}

FRAME static long grow(long rounds)
{
    long total = 0;
    for (long round = 1; round <= rounds; round++) {
#ifdef VARIANT_ALLOCA
        char *buffer = __builtin_alloca(opaque(round * 40));
#else
        char buffer[opaque(round * 40)];
#endif
        total += busy_callee(buffer);
    }
    return total;
}

int main(void)
{
    return grow(2) != 2;
}
