/*
 * longjmp drops three frames at once. It restores SP some instructions before it jumps.
 *
 * @toolchain pie static
 * @vary libc
 * @flags -Wl,-z,now
 * @record --all-stacks
 * @stack ... descend descend descend main
 * @stack landed main
 */
#include <setjmp.h>

#include "target.h"

static jmp_buf landing;

FRAME static long descend(long depth)
{
    if (!depth)
        longjmp(landing, 1);
    return depth < 0 ? 0 : HOLDING_PATTERNS(descend(depth - 1));
}

FRAME static long landed(void)
{
    return opaque(0);
}

int main(void)
{
    if (setjmp(landing))
        return landed() != 0;
    descend(2);
    return 1;
}
