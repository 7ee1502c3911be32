/*
 * A ppc64le function has a global entry, which sets the TOC pointer up, and a local one. A call of another
 * module goes through a stub, which saves the TOC pointer in the caller's frame. Each return address lies in
 * the caller's frame.
 *
 * @architectures ppc64le
 * @vary compiler
 * @library libentry.so
 * @flags libentry.so -Wl,-z,now,-rpath,$ORIGIN
 * @shows readelf --symbols "<localentry>: 8\] +\w+ uses_data"
 * @shows objdump --disassemble=main "plt_call|bl +\w+ <uses_data\+0x8>"
 * @stack uses_data main
 * @stack uses_data in_library main
 */
#include "target.h"

long in_library(long (*callback)(void));

#ifdef LIBRARY

long in_library(long (*callback)(void))
{
    return HOLDING_PATTERNS(callback());
}

#else

static volatile long data;

FRAME static long uses_data(void)
{
    return data;
}

int main(void)
{
    return opaque(uses_data() + in_library(uses_data));
}

#endif
