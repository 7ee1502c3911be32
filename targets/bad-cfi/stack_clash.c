/*
 * The loops with which compilers probe a large frame and a large alloca, where their CFI has been wrong.
 * That depends on the compiler's version, so no claim asks for a fault.
 *
 * @runtime freestanding
 * @vary compiler
 * @selection pairs
 * @unless clang !i386|x86_64
 * @flags -fstack-clash-protection
 * @flags[aarch64] --param=stack-clash-protection-guard-size=12
 * @record --stack-size 61440
 * @stack leaf large_frame main
 * @stack leaf large_alloca main
 * @shows[i386|x86_64] objdump --disassemble=large_frame "sub +.0x1000,%.sp"
 * @shows[aarch64] objdump --disassemble=large_frame "sub\s+sp, sp, #0x1, lsl #12"
 */
#include "target.h"

static FRAME long leaf(char *buffer)
{
    escape(buffer);
    return 0;
}

static FRAME long large_frame(void)
{
    char buffer[40000];

    return opaque(leaf(buffer));
}

static FRAME long large_alloca(long size)
{
    return opaque(leaf(__builtin_alloca(size)));
}

int main(void)
{
    return large_frame() + large_alloca(opaque(20000));
}
