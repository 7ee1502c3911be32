/* A program that does what its first argument says. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "landmarks.h"

LANDMARK(leaf)
LANDMARK(in_handler)

static FRAME void middle(void)
{
    leaf();
    STAY();
}

static FRAME void waste_time(void)
{
    for (volatile int i = 0; i < 20000; i++)
        continue;
}

static FRAME void on_signal(int signal)
{
    (void)signal;
    in_handler();
    STAY();
}

static FRAME void signal_self(void)
{
    raise(SIGUSR1);
    STAY();
}

static FRAME void *worker(void *delay)
{
    if (delay)
        usleep(1000);
    middle();
    return NULL;
}

static FRAME void run_threads(size_t count, void *delay)
{
    pthread_t threads[4];

    for (size_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, worker, delay);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static volatile int is_waiting;

static FRAME void *end_program(void *pointer)
{
    while (!is_waiting)
        usleep(1000);
    _exit(*(void *volatile *)pointer ? 5 : 6); /* NOLINT(clang-analyzer-core.NullDereference) */
}

static FRAME void load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*function)(void (*)(void)) = library ? dlsym(library, "in_library") : NULL;

    if (!function)
        exit(1);
    function(leaf);
    dlclose(library);
}

static FRAME void recurse(int depth)
{
    if (depth > 0)
        recurse(depth - 1);
    else
        leaf();
    STAY();
}

static FRAME void wait_for_alarm(void)
{
    signal(SIGALRM, on_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 900000}, {0, 300000}}, NULL);
    pause();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

int main(int argc, char **argv)
{
    switch (argc > 1 ? argv[1][0] : 0) {
    case 'a': /* alarm */
        wait_for_alarm();
        break;
    case 'b': /* block */
        pause();
        break;
    case 'c': /* crash */
        return *(volatile int *)(argv[argc]);
    case 'd': /* distant */
        signal(SIGUSR1, on_signal);
        waste_time();
        signal_self();
        break;
    case 'e': /* exec */
        return execl("/bin/true", "true", NULL);
    case 'f': /* fault in another thread */
    case 'g': /* gone by another thread's exit */
        pthread_create(&(pthread_t){0}, NULL, end_program, argv[1][0] == 'f' ? NULL : argv);
        for (;;)
            is_waiting = 1;
    case 'h': /* hang up on the debugger */
        for (int descriptor = 3; descriptor < 10; descriptor++)
            close(descriptor);
        break;
    case 'k': /* keep a child */
        if (fork() == 0)
            close(creat(argv[2], 0600));
        pause();
        break;
    case 'l': /* libraries */
        for (int i = 2; i < argc; i++)
            load(argv[i]);
        break;
    case 'p': /* print */
        puts(argv[argc - 1]);
        break;
    case 'q': /* quit */
        _exit(7);
    case 'r': /* recurse */
        recurse(5000);
        break;
    case 's': /* sleeping thread */
        run_threads(1, argv);
        break;
    case 't': /* threads */
        run_threads(4, NULL);
        break;
    default:
        middle();
        middle();
        middle();
    }
    STAY();
    return 0;
}
