/* Each way for control to move within one thread. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "landmarks.h"

LANDMARK(in_tail_call)
LANDMARK(in_nested_handler)
LANDMARK(in_trap_handler)
LANDMARK(in_null_handler)
LANDMARK(after_signals)
LANDMARK(after_siglongjmp)
LANDMARK(after_longjmp)
LANDMARK(after_builtin_longjmp)
LANDMARK(in_coroutine)
LANDMARK(in_resumed_coroutine)
LANDMARK(between_switches)
LANDMARK(after_coroutine)
LANDMARK(after_jump_table)
LANDMARK(after_children)

static volatile int one = 1;
static jmp_buf jump;
static sigjmp_buf signal_jump;
static ucontext_t outer, inner;

static FRAME void tail_caller(void)
{
    in_tail_call();
}

static FRAME void on_second(int signal)
{
    (void)signal;
    in_nested_handler();
    STAY();
}

static FRAME void on_first(int signal)
{
    (void)signal;
    raise(SIGRTMIN + 1);
    STAY();
}

static FRAME void on_trap(int signal)
{
    (void)signal;
    in_trap_handler();
    STAY();
}

static FRAME void send_signals(void)
{
    static char stack[65536];

    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_first, .sa_flags = SA_ONSTACK}, NULL);
    sigaction(SIGRTMIN + 1, &(struct sigaction){.sa_handler = on_second}, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_trap, .sa_flags = SA_NODEFER}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    raise(SIGUSR1);
    raise(SIGUSR2);
    raise(SIGTRAP);
    after_signals();
    STAY();
}

static FRAME void on_fault(int signal, siginfo_t *info, void *context)
{
    (void)context;
    if (signal == SIGSEGV && info->si_signo == SIGSEGV && info->si_addr == NULL)
        in_null_handler();
    siglongjmp(signal_jump, 1);
}

static FRAME void call_null(void)
{
    static void (*volatile nothing)(void);

    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    if (!sigsetjmp(signal_jump, 1))
        nothing(); /* NOLINT(clang-analyzer-core.CallAndMessage): the point of the test */
    after_siglongjmp();
    STAY();
}

static FRAME void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    else if (one)
        longjmp(jump, 1);
    STAY();
}

static FRAME void jump_back(void)
{
    if (!setjmp(jump))
        descend(2);
    after_longjmp();
    STAY();
}

static FRAME void jump_to_caller(void **buffer)
{
    if (one)
        __builtin_longjmp(buffer, 1);
}

/* On a machine with a link register, this jump looks like a tail call. */
static FRAME void jump_from_callee(void)
{
    void *buffer[5];

    if (!__builtin_setjmp(buffer)) {
        jump_to_caller(buffer);
        _exit(1);
    }
    after_builtin_longjmp();
    STAY();
}

static FRAME void coroutine(void)
{
    in_coroutine();
    swapcontext(&inner, &outer);
    in_resumed_coroutine();
    STAY();
}

/* The coroutine's stack lies inside this frame, where it is easily taken for a part of it. */
static FRAME void switch_contexts(void)
{
    char stack[16384];

    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inner.uc_link = &outer;
    makecontext(&inner, coroutine, 0);
    swapcontext(&outer, &inner);
    between_switches();
    swapcontext(&outer, &inner);
    after_coroutine();
    STAY();
}

/* SP moves far, and an indirect jump follows, just as in a context switch. */
static FRAME void jump_in_large_frame(int choice)
{
    static void *const volatile labels[] = {&&first, &&second};
    volatile char *room = __builtin_alloca(choice * 20000);

    room[0] = 0;
    goto *labels[choice];
second:
    after_jump_table();
first:
    STAY();
}

static FRAME int make_children(void)
{
    int forked = 0, vforked = 0;

    if (fork() == 0)
        _exit(3);
    wait(&forked);
    if (vfork() == 0) /* NOLINT(clang-analyzer-security.insecureAPI.vfork): the point of the test */
        _exit(4);
    wait(&vforked);
    after_children();
    return WEXITSTATUS(forked) == 3 && WEXITSTATUS(vforked) == 4;
}

/* Copies a function that only returns. */
static FRAME void run_anonymous_code(void)
{
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

#ifdef __thumb__
    const int mode = 1;
#else
    const int mode = 0;
#endif

    __builtin_memcpy(page, (const char *)after_children - mode, 16);
    __builtin___clear_cache(page, page + 16);
    ((void (*)(void))(page + mode))();
    STAY();
}

int main(void)
{
    static int counter;

    tail_caller();
    send_signals();
    call_null();
    jump_back();
    jump_from_callee();
    switch_contexts();
    jump_in_large_frame(one);
    run_anonymous_code();
    __atomic_fetch_add(&counter, 41, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&counter, make_children(), __ATOMIC_SEQ_CST);
    return counter == 42 ? 0 : 1;
}
