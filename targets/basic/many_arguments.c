/*
 * More arguments than any ABI passes in registers, so SP may move at each one, in the middle of a function.
 *
 * @runtime freestanding
 * @vary compiler optimization frame-pointer
 * @stack add_twelve pass_twelve main
 */
#include "target.h"

FRAME static long add_twelve(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
                             long k, long l)
{
    return a + b + c + d + e + f + g + h + i + j + k + l;
}

FRAME static long pass_twelve(long value)
{
    return HOLDING_PATTERNS(add_twelve(value, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, value + 11));
}

int main(void)
{
    return pass_twelve(1) != 78;
}
