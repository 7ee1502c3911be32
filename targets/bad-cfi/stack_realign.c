/*
 * A frame that is realigned and also has a variable size. GCC reaches its arguments through a register of
 * their own, and its epilogue leaves rules behind that rest on a frame pointer which it has already popped.
 * The caller keeps a frame pointer too, so those rules lead to memory that the sample holds.
 * That depends on the compiler's version, so no claim asks for a fault.
 *
 * @architectures i386 x86_64
 * @runtime freestanding
 * @vary compiler
 * @toolchain fp
 * @selection pairs
 * @flags -mstackrealign
 * @emits[gcc] DW_CFA_def_cfa_expression DW_CFA_expression
 * @stack leaf realigned main
 */
#include "target.h"

static FRAME long leaf(char *fixed, char *variable)
{
    escape(fixed);
    escape(variable);
    return 0;
}

static FRAME long realigned(long size)
{
    _Alignas(64) char fixed[64];
    char variable[size];

    return HOLDING_PATTERNS(leaf(fixed, variable));
}

int main(void)
{
    return HOLDING_PATTERNS(realigned(opaque(40)));
}
