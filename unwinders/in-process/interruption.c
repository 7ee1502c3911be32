/*
 * The part that runs in the forked copy. A first signal gives it a context to edit. The return from that
 * one loads the sample's registers and unblocks a pending SIGPROF, which so arrives at the very instruction
 * that was sampled, with a real signal frame.
 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "unwinders/in-process/agent.h"

#define SETUP_SIGNAL SIGUSR1
#define TRAMPOLINE_SIZE 16
#define KERNEL_SA_RESTORER 0x04000000

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGXCPU};

static struct agent_exchange *exchange;
static backtrace_function *unwinder;
static volatile bool has_begun;
/* The kernel's struct sigaction, whatever its layout, with the C library's trampoline. */
static uint64_t setup_action[8];

static _Noreturn void finish(enum agent_result result, int code)
{
    exchange->answer.code = code;
    exchange->answer.result = result;
    _exit(0);
}

static void on_fatal_signal(int signal)
{
    if (!has_begun)
        finish(AGENT_NOT_INTERRUPTED, signal);
    finish(signal == SIGXCPU ? AGENT_LOOPED : AGENT_CRASHED, signal);
}

static void on_profiling_signal(int signal, siginfo_t *info, void *context)
{
    static uintptr_t pcs[MAX_EXCHANGED_FRAMES], sps[MAX_EXCHANGED_FRAMES];

    (void)signal;
    (void)info;
    has_begun = true;

    size_t count = unwinder(pcs, sps, MAX_EXCHANGED_FRAMES, context);

    exchange->answer.trampoline = (uintptr_t)__builtin_return_address(0);
    exchange->answer.count = count < MAX_EXCHANGED_FRAMES ? count : MAX_EXCHANGED_FRAMES;
    for (size_t i = 0; i < exchange->answer.count; i++) {
        exchange->frames[i].pc = pcs[i];
        exchange->frames[i].sp = sps[i];
    }
    finish(AGENT_ANSWERED, 0);
}

/* Only where the kernel's struct sigaction has a restorer. The C library would put in its own. */
static bool use_copy_of_trampoline(const void *trampoline)
{
    void *copy =
        mmap(NULL, TRAMPOLINE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct {
        void *handler;
        unsigned long flags;
        void *restorer;
        uint64_t mask;
    } action;

    if (copy == MAP_FAILED || syscall(SYS_rt_sigaction, SIGPROF, NULL, &action, KERNEL_SIGNAL_SET_SIZE) != 0)
        return false;
    action.flags |= KERNEL_SA_RESTORER;
    action.restorer = memcpy(copy, trampoline, TRAMPOLINE_SIZE);
    return syscall(SYS_rt_sigaction, SIGPROF, &action, NULL, KERNEL_SIGNAL_SET_SIZE) == 0;
}

static void on_setup_signal(int signal, siginfo_t *info, void *argument)
{
    static char spare_stack[AGENT_STACK_SIZE];
    const struct agent_question *question = &exchange->question;
    ucontext_t *context = argument;
    uintptr_t *words = (uintptr_t *)&context->uc_mcontext;
    struct sigaction fatal = {.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK};
    struct sigaction profiling = {
        .sa_sigaction = on_profiling_signal,
        .sa_flags = SA_SIGINFO | (question->needs_own_stack ? SA_ONSTACK : 0),
    };

    (void)signal;
    (void)info;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CPU, &(struct rlimit){AGENT_CPU_SECONDS, AGENT_CPU_SECONDS + 1});
    context->uc_stack = (stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack};
    if (sigaltstack(&context->uc_stack, NULL) != 0 || sigaction(SIGPROF, &profiling, NULL) != 0 ||
        (question->needs_own_trampoline && !use_copy_of_trampoline(__builtin_return_address(0))))
        finish(AGENT_FAILED, errno);
    for (size_t i = 0; i < sizeof fatal_signals / sizeof fatal_signals[0]; i++) {
        sigaction(fatal_signals[i], &fatal, NULL);
        sigdelset(&context->uc_sigmask, fatal_signals[i]);
    }
    sigdelset(&context->uc_sigmask, SIGPROF);
    for (size_t i = 0; i < MAX_LISTED_REGISTERS; i++)
        if (question->context_known >> i & 1)
            words[i] = question->context[i];
    kill(getpid(), SIGPROF);
}

bool interruption_prepare(struct agent_exchange *shared)
{
    struct sigaction action = {.sa_sigaction = on_setup_signal, .sa_flags = SA_SIGINFO};
    uint64_t original[sizeof setup_action / sizeof setup_action[0]];

    exchange = shared;
    return syscall(SYS_rt_sigaction, SETUP_SIGNAL, NULL, original, KERNEL_SIGNAL_SET_SIZE) == 0 &&
           sigaction(SETUP_SIGNAL, &action, NULL) == 0 &&
           syscall(SYS_rt_sigaction, SETUP_SIGNAL, original, setup_action, KERNEL_SIGNAL_SET_SIZE) == 0;
}

/* Raw system calls again: only a signal's arrival puts the CPU's flags in the state that the ABI asks for. */
void interruption_perform(backtrace_function *chosen)
{
    static const uint64_t setup_signal = UINT64_C(1) << (SETUP_SIGNAL - 1);

    unwinder = chosen;
    syscall(SYS_rt_sigaction, SETUP_SIGNAL, setup_action, NULL, KERNEL_SIGNAL_SET_SIZE);
    syscall(SYS_kill, syscall(SYS_getpid), SETUP_SIGNAL);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &setup_signal, NULL, KERNEL_SIGNAL_SET_SIZE);
    finish(AGENT_FAILED, errno);
}
