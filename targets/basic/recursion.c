/*
 * Direct and mutual recursion: the same return address appears many times in one stack.
 *
 * @runtime freestanding
 * @vary compiler optimization frame-pointer
 * @by fp no-cause unwinder guess
 * @stack count_down count_down count_down count_down main
 * @stack is_even is_odd is_even is_odd is_even main
 */
#include "target.h"

FRAME static long count_down(long depth)
{
    return depth ? opaque(count_down(depth - 1)) + 1 : 0;
}

static long is_even(long number);

FRAME static long is_odd(long number)
{
    return number ? HOLDING_PATTERNS(is_even(number - 1)) : 0;
}

FRAME static long is_even(long number)
{
    return number ? opaque(is_odd(number - 1)) : 1;
}

int main(void)
{
    return count_down(6) != 6 || !is_even(4);
}
