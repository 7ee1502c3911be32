/*
 * Every instruction of a PLT stub. Under lazy binding the first call also runs the PLT's header and the
 * dynamic linker's resolver. Whether a PLT has CFI depends on the linker and the architecture.
 *
 * @variants lazy now
 * @vary linker
 * @toolchain pie nopie
 * @flags[lazy] -Wl,-z,lazy
 * @flags[now] -Wl,-z,now
 * @shows[now] readelf --dynamic NOW
 * @lacks[lazy] readelf --dynamic NOW
 * @enters-section[!ppc64le] .plt
 * @shows[ppc64le] objdump --disassemble=call_libc plt_call
 * @enters-module[lazy] ^ld(-|64)
 * @recovers[now]
 */
#include <unistd.h>

#include "target.h"

FRAME static long call_libc(void)
{
    return HOLDING_PATTERNS(getpid() > 0);
}

int main(void)
{
    long unbound = call_libc();
    long bound = call_libc();
    return unbound != 1 || bound != 1;
}
