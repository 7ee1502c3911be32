/*
 * In-process unwinders need a dynamically linked program, and `probe` needs one with variables. It has its
 * own entry point, so that no code of the C library is linked into it. freeze.py defines RETURN_COLUMN.
 */
#include <stdlib.h>

volatile int sink;

__attribute__((noipa)) static void store(int value)
{
    sink = value;
}

__attribute__((noipa)) static int count(int limit)
{
    volatile int total = 0;

    for (int i = 0; i < limit; i++)
        store(total += i);
    return total;
}

void start(void);
void start(void)
{
    __asm__(".cfi_undefined " RETURN_COLUMN);
    _Exit(count(2) != 1);
}
