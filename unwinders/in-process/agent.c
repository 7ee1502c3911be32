/*
 * The part that runs in the program itself. Asking may interrupt any instruction, so it makes raw system
 * calls only, and is compiled to leave the floating-point registers alone.
 */
#include "unwinders/in-process/agent.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_NANOSECONDS 20000000
/* An unwinder that sleeps through this many polls in a row waits for a lock that it has interrupted. */
#define POLLS_OF_DEADLOCK 25
#define MAX_POLLS 3000
#define SIGCHLD_BIT (UINT64_C(1) << (SIGCHLD - 1))

static struct agent_exchange *exchange;
static backtrace_function *unwinders[MAX_IN_PROCESS_UNWINDERS];

struct agent_exchange *unwindiff_agent_start(void)
{
    static char stack[AGENT_STACK_SIZE];

    exchange = mmap(NULL, sizeof *exchange, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (exchange == MAP_FAILED || !interruption_prepare(exchange))
        return NULL;
    exchange->stack_top = (uintptr_t)(stack + sizeof stack);
    return exchange;
}

static void copy_description(char *into, void *library, const char *name)
{
    const char *(*describe)(void) = dlsym(library, name);
    const char *text = describe ? describe() : NULL;

    snprintf(into, AGENT_TEXT_SIZE, "%s", text ? text : "");
}

void unwindiff_agent_load(const char *path, unsigned index)
{
    struct agent_loading *loading = &exchange->loading;
    /* Several unwinders define the same names, and so may the program: each must bind to its own. */
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);

    unwinders[index] = library ? dlsym(library, "unwindiff_backtrace") : NULL;
    loading->function = (uintptr_t)unwinders[index];
    if (!loading->function) {
        snprintf(loading->problem, sizeof loading->problem, "%s", dlerror());
        return;
    }
    copy_description(loading->version, library, "unwindiff_version");
    copy_description(loading->api, library, "unwindiff_api");
    dlerror();
}

static bool is_asleep(pid_t child)
{
    static char path[] = "/proc/0123456789/stat";
    static char text[64];
    char *at = path + sizeof "/proc/0123456789" - 1;

    /* Slashes fill the room that the number does not need. */
    for (; at > path + sizeof "/proc"; child /= 10)
        *--at = child ? '0' + child % 10 : '/';

    long descriptor = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
    long size = descriptor >= 0 ? syscall(SYS_read, descriptor, text, sizeof text) : 0;

    syscall(SYS_close, descriptor);
    while (size > 2 && text[size - 3] != ')')
        size--;
    return size > 2 && text[size - 1] == 'S';
}

/* Takes a pending SIGCHLD. One that the program's own child sent is kept in `foreign`, to be sent again. */
static void await_child_signal(pid_t child, long nanoseconds, siginfo_t **foreign)
{
    static const uint64_t signals = SIGCHLD_BIT;
    static siginfo_t infos[2];
    siginfo_t *info = &infos[*foreign != NULL];
    long limit[] = {0, nanoseconds};

    if (syscall(SYS_rt_sigtimedwait, &signals, info, limit, KERNEL_SIGNAL_SET_SIZE) == SIGCHLD &&
        info->si_pid != child)
        *foreign = &infos[0];
}

static void supervise(pid_t child)
{
    enum agent_result verdict = AGENT_UNFINISHED;
    siginfo_t *foreign = NULL;
    unsigned asleep = 0;
    int status = 0;

    for (unsigned polls = 0; syscall(SYS_wait4, child, &status, WNOHANG, NULL) == 0; polls++) {
        asleep = polls > 0 && is_asleep(child) ? asleep + 1 : 0;
        if (verdict == AGENT_UNFINISHED && (asleep == POLLS_OF_DEADLOCK || polls == MAX_POLLS)) {
            verdict = asleep == POLLS_OF_DEADLOCK ? AGENT_DEADLOCKED : AGENT_LOOPED;
            syscall(SYS_kill, child, SIGKILL);
        }
        await_child_signal(child, POLL_NANOSECONDS, &foreign);
    }
    await_child_signal(child, 0, &foreign);
    if (foreign)
        syscall(SYS_rt_sigqueueinfo, syscall(SYS_getpid), SIGCHLD, foreign);
    if (exchange->answer.result == AGENT_UNFINISHED) {
        exchange->answer.result = verdict;
        exchange->answer.code = status;
    }
}

void unwindiff_agent_ask(unsigned index)
{
    static const uint64_t all = UINT64_MAX;
    static uint64_t mask;
    int saved_errno = errno;

    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, KERNEL_SIGNAL_SET_SIZE);
    exchange->answer.result = AGENT_UNFINISHED;

    /* Not fork(): its handlers would take and reset the very locks that an unwinder may deadlock on. */
    long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

    if (child == 0)
        interruption_perform(unwinders[index]);
    if (child > 0) {
        supervise(child);
    } else {
        exchange->answer.result = AGENT_FAILED;
        exchange->answer.code = errno;
    }
    errno = saved_errno;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, KERNEL_SIGNAL_SET_SIZE);
}
