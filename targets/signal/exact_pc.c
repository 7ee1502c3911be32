/*
 * Faults at places where the interrupted pc must be looked up as it is, and not one byte earlier like a
 * return address: a function's first instruction, and the one after its prologue. A third is in a frameless
 * leaf, whose return address may still be in a register. The handler makes the page readable, and the load
 * runs again.
 *
 * @variants hosted bare
 * @runtime[bare] freestanding
 * @source parts/faulting_loads.S
 * @source[bare] parts/restorer.S
 * @toolchain static
 * @engines qemu ptrace
 * @record --all-stacks --stack-size 32768
 * @stack on_fault <signal> at_first_instruction load_with
 * @stack on_fault <signal> after_prologue load_with
 * @stack on_fault <signal> in_frameless_leaf load_with
 * @recovers[bare]
 */
#include <linux/mman.h>

#include "parts/signals.h"

/* Each sets up a load from the guarded page, and calls the function that makes it. */
void load_at_first_instruction(void);
void load_after_prologue(void);
void load_in_frameless_leaf(void);

_Alignas(4096) char guarded[4096];
static volatile long faults;

static void protect(long access)
{
    system_call(__NR_mprotect, (long)guarded, sizeof guarded, access, 0);
}

FRAME static void on_fault(int number)
{
    faults += number == SIGSEGV;
    protect(PROT_READ);
}

int main(void)
{
    install_handler(SIGSEGV, on_fault, SA_SIGINFO);
    protect(PROT_NONE);
    load_at_first_instruction();
    protect(PROT_NONE);
    load_after_prologue();
    protect(PROT_NONE);
    load_in_frameless_leaf();
    return faults != 3;
}
