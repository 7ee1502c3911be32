/* Three calls deep, under a frame that a small stack dump cannot hold, and then through a signal. */
#include <signal.h>

static volatile int sink;

static __attribute__((noipa)) void leaf(void)
{
    sink++;
}

static __attribute__((noipa)) void middle(void)
{
    leaf();
    sink++;
}

static __attribute__((noipa)) void outer(void)
{
    volatile char padding[600];

    padding[0] = 1;
    middle();
    sink += padding[0];
}

static void handler(int number)
{
    leaf();
    sink += number;
}

int main(void)
{
    outer();
    signal(SIGUSR1, handler);
    return raise(SIGUSR1);
}
