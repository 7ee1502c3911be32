/*
 * Recursion that goes a little deeper than the copied stack reaches.
 *
 * @variants 8k 16k 60k
 * @runtime freestanding
 * @flags[8k] -DLIMIT=8192
 * @record[8k] --stack-size 8192
 * @flags[16k] -DLIMIT=16384
 * @record[16k] --stack-size 16384
 * @flags[60k] -DLIMIT=61440
 * @record[60k] --stack-size 61440
 * @cut-at-stack-size
 */
#include "target.h"

#ifndef LIMIT
#define LIMIT 8192
#endif

#define FRAMES_IN_LIMIT 16

FRAME static long descend(long depth)
{
    char locals[LIMIT / FRAMES_IN_LIMIT];
    escape(locals);
    return depth ? opaque(descend(depth - 1)) + 1 : 0;
}

int main(void)
{
    return descend(FRAMES_IN_LIMIT + 4) != FRAMES_IN_LIMIT + 4;
}
