/* program [ROUNDS]: a chain of calls, with a secret in two of its frames. */
#include <stdlib.h>

#define SECRET "the password is swordfish"
#define STEPS_PER_ROUND 1000

static volatile unsigned sink;

__attribute__((noinline)) void leaf(const char *text)
{
    for (unsigned i = 0; i < STEPS_PER_ROUND; i++)
        sink += text[i % sizeof SECRET];
}

__attribute__((noinline)) void inner(void)
{
    char secret[256] = SECRET;

    leaf(secret);
    sink++;
}

__attribute__((noinline)) void outer(void)
{
    char secret[1024] = SECRET;

    inner();
    sink += secret[sink % sizeof SECRET];
}

int main(int argc, char **argv)
{
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--)
        outer();
    return 0;
}
