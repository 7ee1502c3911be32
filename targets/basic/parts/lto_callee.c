/* The other file of ../lto.c. */
#include "target.h"

FRAME long physical(long value)
{
    return opaque(value) + 1;
}

long inlined_across_files(long value)
{
    return HOLDING_PATTERNS(physical(value)) + 1;
}
