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
#elif defined __arm__
#define TRAP() __asm__ volatile("udf.n #0" : : : "r0", "r1", "r2", "r3", "lr", "memory")

/* Both functions are Thumb code. */
static void inject(mcontext_t *context)
{
    context->arm_lr = (context->arm_pc + 2) | 1;
    context->arm_pc = (long)injected & ~1L;
}
#elif defined __powerpc64__
#define TRAP() __asm__ volatile(".4byte 0" : : : "r8", "r9", "r10", "r12", "lr", "memory")

static void inject(mcontext_t *context)
{
    context->gp_regs[PT_LNK] = context->gp_regs[PT_NIP] + 4;
    context->gp_regs[PT_NIP] = context->gp_regs[PT_R12] = (long)injected;
}
#elif defined __s390x__
#define TRAP() __asm__ volatile(".2byte 0" : : : "r0", "r1", "r2", "r14", "memory")

/* The signal comes with the address of the next instruction. */
static void inject(mcontext_t *context)
{
    context->gregs[14] = context->psw.addr;
    context->psw.addr = (long)injected;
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
#if defined __powerpc64__ || defined __s390x__
    /* A leaf keeps its return address outside its frame here, and the true stack would end with it. */
    injected();
    calls = 0;
#endif
    TRAP();
    return calls;
}

int main(void)
{
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    return interrupted() != 1;
}
