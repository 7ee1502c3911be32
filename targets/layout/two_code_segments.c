/*
 * One module with two executable segments, and a stack that crosses between them in both directions.
 *
 * @variants bare dynamic
 * @runtime[bare] freestanding
 * @flags -Wl,-z,max-page-size=4096 -Wl,--section-start=.distant=0x900000
 * @shows readelf "--segments --wide" "(?s)LOAD[^\n]* R E .*LOAD[^\n]* R E "
 * @stack nearby distant main
 */
#include "target.h"

FRAME static long nearby(long value)
{
    return opaque(value) + 1;
}

FRAME __attribute__((section(".distant"))) static long distant(long value)
{
    return HOLDING_PATTERNS(nearby(value)) + 1;
}

int main(void)
{
    return distant(0) != 2;
}
