/*
 * elsewhere ROUNDS [stack | signal | deep | LIBRARY]
 *
 * Spends its time where a stack dump does not lead back to main(): on a stack of its own or on the alternate
 * signal stack, below a frame that is larger than any dump, or below the relay() of a library that it has
 * loaded from memory.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#define STEPS_PER_ROUND 20000
#define LARGE_SIZE (128 << 10)

typedef void task(void);

void relay(task *work);
void call_on_stack(task *work, void *top);

static volatile unsigned sink;
static long rounds;
static _Alignas(16) char own_stack[LARGE_SIZE];

/* Like OCaml 5, it leaves the old SP on the new stack, and its CFI loads that: CFA = *rsp + 16. */
__asm__(".text\n"
        ".type call_on_stack, @function\n"
        "call_on_stack:\n"
        ".cfi_startproc\n"
        "push %rbp\n"
        ".cfi_adjust_cfa_offset 8\n"
        ".cfi_offset rbp, -16\n"
        "mov %rsp, %rbp\n"
        "mov %rsp, -16(%rsi)\n"
        "lea -16(%rsi), %rsp\n"
        ".cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 16\n"
        "call *%rdi\n"
        "leave\n"
        ".cfi_def_cfa rsp, 8\n"
        ".cfi_restore rbp\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n");

static __attribute__((noinline)) void spin(void)
{
    for (long i = 0; i < rounds * STEPS_PER_ROUND; i++)
        sink = sink * 3 + 1;
}

__attribute__((noinline)) void relay(task *work)
{
    work();
    sink++;
}

static void relay_spin(void)
{
    relay(spin);
    sink++;
}

static __attribute__((noinline)) void large_frame(void)
{
    volatile char buffer[LARGE_SIZE];

    buffer[0] = 1;
    relay_spin();
    sink += buffer[0];
}

static void handler(int number)
{
    relay_spin();
    sink += number;
}

static __attribute__((noinline)) void raise_on_own_stack(void)
{
    sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    sink += raise(SIGUSR1);
}

static int relay_from_memory(const char *library)
{
    int memory = memfd_create("plugin", 0);
    char path[64];

    sendfile(memory, open(library, O_RDONLY), NULL, 1 << 30);
    snprintf(path, sizeof path, "/proc/self/fd/%d", memory);

    void *handle = dlopen(path, RTLD_NOW);

    if (handle)
        ((void (*)(task *))dlsym(handle, "relay"))(spin);
    return !handle;
}

int main(int argc, char **argv)
{
    rounds = strtol(argv[1], NULL, 10);
    if (argc < 3 || strcmp(argv[2], "deep") == 0)
        large_frame();
    else if (strcmp(argv[2], "stack") == 0)
        call_on_stack(relay_spin, own_stack + LARGE_SIZE / 2);
    else if (strcmp(argv[2], "signal") == 0)
        raise_on_own_stack();
    else
        return relay_from_memory(argv[2]);
    return 0;
}
