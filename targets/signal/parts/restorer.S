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

#if defined __NR_sigreturn && !defined __powerpc64__
/* Without SA_SIGINFO there is an older kind of frame. On i386 it starts with the signal's number. */
    nop
function_without_cfi plain_restorer
#ifdef __i386__
    pop RESULT
#endif
    enter_kernel __NR_sigreturn
end_function_without_cfi plain_restorer
#else
    .globl plain_restorer
    .set plain_restorer, restorer
#endif
