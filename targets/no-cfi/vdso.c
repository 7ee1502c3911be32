/*
 * Calls that the kernel serves from its vDSO, a module with no file. QEMU has one only in newer versions.
 * clock_gettime starts again if a tick passes while it is stepped, so its number of samples varies.
 *
 * @variants steady retrying
 * @selection[retrying] full
 * @engines qemu ptrace
 * @toolchain static
 * @enters-module[ptrace] vdso
 * @stack ... ask_time main
 */
#include <time.h>

#include "target.h"

FRAME static long ask_time(void)
{
    struct timespec answer;
#ifdef VARIANT_RETRYING
    return opaque(clock_gettime(CLOCK_MONOTONIC, &answer));
#else
    return clock_getres(CLOCK_MONOTONIC, &answer) || time(NULL) < 0;
#endif
}

int main(void)
{
    return HOLDING_PATTERNS(ask_time()) != 0;
}
