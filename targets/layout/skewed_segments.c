/*
 * Code, unwind tables and headers in segments whose addresses differ from their file offsets by different
 * amounts, so that no single mapping gives the load bias of another.
 *
 * @variants bare dynamic
 * @runtime[bare] freestanding
 * @flags -Wl,-z,max-page-size=4096 -Wl,-z,separate-code
 * @flags -Wl,--section-start=.text=0x523000 -Wl,--section-start=.eh_frame_hdr=0x647000
 * @skewed-segments
 * @stack inner outer main
 */
#include "target.h"

FRAME static long inner(long value)
{
    return opaque(value) + 1;
}

FRAME static long outer(long value)
{
    return HOLDING_PATTERNS(inner(value)) + 1;
}

int main(void)
{
    return outer(0) != 2;
}
