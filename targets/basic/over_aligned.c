/*
 * A local that needs more alignment than the stack has. With a variable frame as well, GCC on x86 can reach
 * the CFA only through an expression.
 *
 * @variants fixed variable
 * @runtime freestanding
 * @vary compiler optimization
 * @emits[variable gcc i386|x86_64] DW_CFA_def_cfa_expression DW_CFA_expression
 * @stack is_aligned realign main
 */
#include "target.h"

FRAME static long is_aligned(const char *object)
{
    return opaque((long)object) % 128 == 0;
}

FRAME static long realign(long size)
{
    _Alignas(128) char aligned[128];
#ifdef VARIANT_VARIABLE
    escape(__builtin_alloca(size));
#endif
    escape(aligned);
    return HOLDING_PATTERNS(is_aligned(aligned)) + size;
}

int main(void)
{
    return realign(24) != 25;
}
