/*
 * With -msave-restore, a prologue calls libgcc by `jal t0`, which leaves ra alone and returns with SP
 * lowered.
 *
 * @architectures riscv64
 * @runtime freestanding
 * @flags -Os -msave-restore -lgcc
 * @shows objdump --disassemble=worker "jal\s+t0"
 * @stack __riscv_save_2 worker main
 */
#include "target.h"

FRAME static long leaf(long value)
{
    return opaque(value) + 1;
}

FRAME static long worker(long first, long second)
{
    return leaf(first) * leaf(second) + first + second;
}

int main(void)
{
    return worker(opaque(1), opaque(2)) != 9;
}
