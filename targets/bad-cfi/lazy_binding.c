/*
 * The first call through a lazy PLT entry runs the dynamic linker's resolver. On aarch64, glibc's CFA for it
 * leaves out the 16 bytes that the PLT pushed. That depends on glibc's version, so no claim asks for a fault.
 *
 * @architectures aarch64
 * @flags -Wl,-z,lazy
 * @lacks readelf --dynamic NOW
 * @stack * * * * first_call main
 */
#include <unistd.h>

#include "target.h"

static FRAME long first_call(void)
{
    return opaque(getppid());
}

int main(void)
{
    return HOLDING_PATTERNS(first_call()) < 0;
}
