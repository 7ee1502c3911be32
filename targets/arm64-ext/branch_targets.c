/*
 * BTI puts a landing instruction before each prologue, so a function's first row spans two instructions.
 * Here the pages are guarded too.
 *
 * @architectures aarch64
 * @runtime freestanding
 * @variants bti standard
 * @flags -Wl,-z,force-bti
 * @flags[bti] -mbranch-protection=bti
 * @flags[standard] -mbranch-protection=standard
 * @shows objdump --disassemble=leaf "bti\s+c"
 * @shows readelf --notes "AArch64 feature: BTI"
 * @stack leaf calls_indirectly main
 */
#include "target.h"

static FRAME long leaf(void)
{
    return opaque(0);
}

static FRAME long calls_indirectly(long (*callee)(void))
{
    return HOLDING_PATTERNS(callee());
}

int main(void)
{
    return opaque(calls_indirectly(leaf));
}
