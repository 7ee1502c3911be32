/* A program with several threads or processes, which does what its first argument says. */
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "landmarks.h"

LANDMARK(in_thread)
LANDMARK(in_child)
LANDMARK(in_parent)
LANDMARK(after_jump)
LANDMARK(in_handler)
LANDMARK(far_away)

static jmp_buf back;
static volatile int ticks;

static FRAME void *worker(void *nothing)
{
    in_thread();
    return nothing;
}

static FRAME void run_threads(void)
{
    pthread_t threads[3];

    for (size_t i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, worker, NULL);
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

static FRAME void split(void)
{
    if (fork() == 0) {
        in_child();
        longjmp(back, 1);
    }
    wait(NULL);
    in_parent();
    STAY();
}

static FRAME void fork_children(int count)
{
    if (setjmp(back)) {
        after_jump();
        _exit(0);
    }
    for (volatile int i = 0; i < count; i++)
        split();
}

static FRAME void on_tick(int signal)
{
    in_handler();
    ticks += signal != 0;
}

static FRAME int descend(int depth)
{
    volatile int here = depth;

    return depth > 0 ? descend(depth - 1) + here : 0;
}

static FRAME void spin_under_timer(void)
{
    signal(SIGALRM, on_tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    while (ticks < 200)
        descend(5);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static FRAME void go_far(int rounds)
{
    for (int i = 0; i < rounds; i++)
        descend(5);
    far_away();
    STAY();
}

int main(int argc, char **argv)
{
    int count = argc > 2 ? atoi(argv[2]) : 1;

    switch (argv[1][0]) {
    case 'a': /* alarms */
        spin_under_timer();
        break;
    case 'c': /* close every descriptor */
        for (int descriptor = 0; descriptor < 1024; descriptor++)
            close(descriptor);
        fork_children(1);
        break;
    case 'd': /* distant */
        go_far(count);
        break;
    case 'f':
        fork_children(count);
        break;
    case 'l': /* loop */
        for (;;)
            descend(1);
    case 'n': /* next descriptor */
        printf("descriptor %d\n", dup(0));
        break;
    case 's':
        posix_spawn(NULL, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, NULL);
        wait(NULL);
        in_parent();
        break;
    default:
        run_threads();
    }
    return 0;
}
