#include "unwinders/shortage.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define AMPLE_MEMORY (1u << 30)
/* A stack that cannot grow by this much has met a limit of the address space. */
#define LEAST_MEMORY (1u << 20)
#define HANDLER_STACK_SIZE 65536

static const char *volatile found;
static int status_after_shortage;

static bool has_room(size_t size)
{
    void *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return room != MAP_FAILED && munmap(room, size) == 0;
}

/* ENOMEM is also left by a malloc() that succeeded at its second try, and by a request of an absurd size. */
void shortage_note(void)
{
    if (errno == EMFILE || errno == ENFILE)
        found = "file descriptors";
    else if (errno == ENOMEM && !has_room(AMPLE_MEMORY))
        found = "memory";
}

const char *shortage_found(void)
{
    shortage_note();
    return found;
}

static void leave_after_shortage(void)
{
    const char *resource = shortage_found();
    const char *const words[] = {program_invocation_short_name, ": ran out of ", resource,
                                 "; raise the limit with ulimit\n"};

    if (!resource)
        return;
    for (size_t i = 0; i < sizeof words / sizeof words[0]; i++)
        (void)!write(STDERR_FILENO, words[i], strlen(words[i]));
    _exit(status_after_shortage);
}

static void handle_crash(int number)
{
    /* A stack that fails to grow leaves nothing in errno. */
    if (!has_room(LEAST_MEMORY))
        found = "memory";
    leave_after_shortage();
    raise(number);
}

void shortage_watch(int exit_status)
{
    /* A null pointer, abort(), and GLib's way to abort. */
    static const int signals[] = {SIGSEGV, SIGABRT, SIGTRAP};
    const struct sigaction action = {.sa_handler = handle_crash, .sa_flags = SA_RESETHAND | SA_ONSTACK};
    static char handler_stack[HANDLER_STACK_SIZE];
    stack_t earlier;

    if (sigaltstack(NULL, &earlier) == 0 && (earlier.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    status_after_shortage = exit_status;
    atexit(leave_after_shortage);
    for (size_t i = 0; i < sizeof signals / sizeof signals[0]; i++) {
        struct sigaction before;

        /* A sanitizer's handler, or the unwinder's own, stays. */
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(signals[i], &action, NULL);
    }
}
