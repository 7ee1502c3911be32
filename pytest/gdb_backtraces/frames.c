/* An inlined call, a tail call, a callback through libc and a signal, on the way to one leaf. */
#include <signal.h>
#include <stdlib.h>

#define FRAME __attribute__((noinline))

static volatile int counter;

FRAME int leaf(int value)
{
    return value + counter;
}

static inline __attribute__((always_inline)) int inlined(int value)
{
    return leaf(value) * 3;
}

FRAME int holds_inlined(int value)
{
    return inlined(value) + counter;
}

FRAME int tail_caller(int value)
{
    return holds_inlined(value + counter);
}

FRAME void handler(int number)
{
    counter = tail_caller(number) & 1;
}

FRAME int compare(const void *left, const void *right)
{
    return raise(SIGUSR1) + (left > right);
}

FRAME int compare_quietly(const void *left, const void *right)
{
    return tail_caller(left > right) & 1;
}

int main(void)
{
    int values[] = {2, 1};

    signal(SIGUSR1, handler);
    qsort(values, 2, sizeof *values, compare);
    qsort(values, 2, sizeof *values, compare_quietly);
    return 0;
}
