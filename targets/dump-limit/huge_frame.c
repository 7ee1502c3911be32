/*
 * One frame that is larger than any copy of the stack, with small frames on both sides of it.
 *
 * @variants 8k 16k 60k
 * @runtime freestanding
 * @record[8k] --stack-size 8192
 * @record[16k] --stack-size 16384
 * @record[60k] --stack-size 61440
 * @cut-at-stack-size
 * @stack leaf small huge main
 */
#include "target.h"

FRAME static long leaf(char *locals)
{
    escape(locals);
    return 1;
}

FRAME static long small(char *locals)
{
    return HOLDING_PATTERNS(leaf(locals));
}

FRAME static long huge(void)
{
    char locals[70000];
    return opaque(small(locals));
}

int main(void)
{
    return huge() != 1;
}
