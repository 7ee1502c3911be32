/*
 * Signal restorers without CFI, as musl has them. Unwinders know them by their bytes. The nop keeps the address
 * before each one out of another function.
 */
#include <asm/unistd.h>

#include "assembly.inc"

    nop
function_without_cfi restorer
    enter_kernel __NR_rt_sigreturn
end_function_without_cfi restorer

#ifdef __NR_sigreturn
/* Without SA_SIGINFO, i386 has an older kind of frame, which starts with the signal's number. */
    nop
function_without_cfi plain_restorer
    pop RESULT
    enter_kernel __NR_sigreturn
end_function_without_cfi plain_restorer
#else
    .globl plain_restorer
    .set plain_restorer, restorer
#endif
