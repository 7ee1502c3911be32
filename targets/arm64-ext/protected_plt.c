/*
 * With branch protection a PLT entry has six instructions instead of four. They run here on a processor that
 * takes them for no-ops, because the C library's start-up code may have no landing instructions.
 *
 * @architectures aarch64
 * @toolchain nopie protected
 * @flags -Wl,-z,force-bti,-z,pac-plt,-z,now
 * @record --cpu cortex-a72
 * @shows objdump "--disassemble --section=.plt" "(?s)bti\s+c.*autia1716"
 * @stack * calls_libc main
 */
#include <unistd.h>

#include "target.h"

static FRAME long calls_libc(void)
{
    return opaque(getppid());
}

int main(void)
{
    return HOLDING_PATTERNS(calls_libc()) < 0;
}
