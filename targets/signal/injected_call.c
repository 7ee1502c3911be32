/*
 * A handler makes it look as if the interrupted code had called a function, as Go's preemption does.
 *
 * @engines qemu ptrace
 * @toolchain static
 * @record --stack-size 32768
 * @stack injected interrupted main
 */
#define _GNU_SOURCE
#include <ucontext.h>

#include "parts/signals.h"

static volatile long calls;

FRAME static void injected(void)
{
    calls++;
}

/* Each trap clobbers the link register, and the scratch registers that `injected` may use. */
#if defined __x86_64__ || defined __i386__
#ifdef __x86_64__
#define PC REG_RIP
#define SP REG_RSP
#else
#define PC REG_EIP
#define SP REG_ESP
#endif
#define TRAP() __asm__ volatile("ud2" : : : "eax", "ecx", "edx", "memory")

static void inject(mcontext_t *context)
{
    context->gregs[SP] -= sizeof(long);
    *(long *)context->gregs[SP] = context->gregs[PC] + 2;
    context->gregs[PC] = (long)injected;
}
#elif defined __aarch64__
#define TRAP() __asm__ volatile("udf #0" : : : "x0", "x1", "x2", "x30", "memory")

static void inject(mcontext_t *context)
{
    context->regs[30] = context->pc + 4;
    context->pc = (long)injected;
}
#else
#define TRAP() __asm__ volatile(".4byte 0xc0001073" : : : "a3", "a4", "a5", "ra", "memory")

static void inject(mcontext_t *context)
{
    context->__gregs[REG_RA] = context->__gregs[REG_PC] + 4;
    context->__gregs[REG_PC] = (long)injected;
}
#endif

FRAME static void on_trap(int number, siginfo_t *information, void *context)
{
    (void)number, (void)information;
    inject(&((ucontext_t *)context)->uc_mcontext);
}

FRAME static long interrupted(void)
{
    TRAP();
    return calls;
}

int main(void)
{
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    return interrupted() != 1;
}
