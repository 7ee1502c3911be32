/*
 * Link-time optimisation inlines a function from another file. An inlined function is not a frame.
 *
 * @vary compiler
 * @toolchain bfd lld
 * @unless gcc lld
 * @unless clang bfd
 * @source parts/lto_callee.c
 * @flags -flto
 * @stack physical main
 */
#include "target.h"

long inlined_across_files(long value);

int main(void)
{
    return inlined_across_files(opaque(1)) != 3;
}
