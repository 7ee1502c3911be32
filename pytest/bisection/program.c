/* Leaves that the tests plant faults in. The larger one has more samples. */

volatile int sink;

__attribute__((noinline)) void ancient(void)
{
    sink++;
}

__attribute__((noinline)) void smaller(void)
{
    sink += 2;
}

__attribute__((noinline)) void larger(void)
{
    for (int i = 0; i < 4; i++)
        sink += i;
}

int main(void)
{
    ancient();
    smaller();
    larger();
    return sink == 0;
}
