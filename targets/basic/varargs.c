/*
 * A variadic function, whose prologue spills the argument registers beside the saved ones.
 *
 * @runtime freestanding
 * @vary compiler optimization frame-pointer
 * @stack add sum main
 */
#include <stdarg.h>

#include "target.h"

FRAME static long add(long first, long second)
{
    return first + second;
}

FRAME static long sum(int count, ...)
{
    va_list arguments;
    va_start(arguments, count);
    long total = 0;
    for (int index = 0; index < count; index++)
        total = add(total, va_arg(arguments, long));
    va_end(arguments);
    return total;
}

int main(void)
{
    return sum(9, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L) != 45;
}
