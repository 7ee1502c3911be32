/*
 * A compiler's own .debug_frame for the C functions, between start-up code that has only an .eh_frame.
 * The program is position-independent, so the load bias applies to the addresses in both.
 *
 * @runtime freestanding
 * @vary compiler
 * @toolchain static-pie
 * @flags -fno-asynchronous-unwind-tables -fno-unwind-tables
 * @shows readelf --debug-dump=frames "(?s)\.eh_frame section.* FDE .*\.debug_frame section.* FDE "
 * @shows readelf --file-header "Type: +DYN"
 * @stack leaf outer main __wrap_main
 */
#include "target.h"

static FRAME long leaf(void)
{
    return opaque(0);
}

static FRAME long outer(void)
{
    return HOLDING_PATTERNS(leaf());
}

int main(void)
{
    return opaque(outer());
}
