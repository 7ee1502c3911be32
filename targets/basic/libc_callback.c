/*
 * The program calls libc, which calls the program: a stack that crosses between modules twice. It is built
 * with every pair of toolchain choices, and with their whole product in `make check-full`.
 * musl's specs file names a dynamic linker even for a static program, and lld and mold would obey it.
 *
 * @vary all
 * @selection[!arm|ppc64le|s390x] pairs
 * @flags[musl static lld|mold] -Wl,--no-dynamic-linker
 * @stack weigh compare ... sort main
 */
#include <stdlib.h>

#include "target.h"

FRAME static long weigh(const void *element)
{
    return *(const long *)element;
}

FRAME static int compare(const void *first, const void *second)
{
    return (int)(HOLDING_PATTERNS(weigh(first)) - weigh(second));
}

FRAME static long sort(void)
{
    long numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof *numbers, compare);
    return numbers[0];
}

int main(void)
{
    return HOLDING_PATTERNS(sort()) != 1;
}
