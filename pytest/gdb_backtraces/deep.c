/* Forty frames of about 256 bytes, and then as many rounds of work as the argument says. */
#include <stdlib.h>

#define FRAME __attribute__((noinline))

FRAME long work(long rounds)
{
    volatile long sum = 0;

    while (rounds--)
        sum += rounds;
    return sum;
}

FRAME long descend(int depth, long rounds)
{
    volatile long padding[256 / sizeof(long)];

    padding[0] = depth ? descend(depth - 1, rounds) : work(rounds);
    return padding[0];
}

int main(int argc, char **argv)
{
    return descend(39, argc > 1 ? strtol(argv[1], NULL, 10) : 1) == 1;
}
