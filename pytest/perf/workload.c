/*
 * workload ROUNDS [threads | signal | clock | PROGRAM]
 *
 * Spends its time in spin(), below callers that the tests know. With a PROGRAM, it first forks a child that
 * works, and another that runs the program.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEPS_PER_ROUND 20000
#define SORTED_COUNT 64

static volatile unsigned sink;
static long rounds;

static __attribute__((noinline)) void spin(void)
{
    for (unsigned i = 0; i < STEPS_PER_ROUND; i++)
        sink = sink * 3 + i;
}

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static __attribute__((noinline)) void middle(void)
{
    int values[SORTED_COUNT];

    for (int i = 0; i < SORTED_COUNT; i++)
        values[i] = (int)((sink + i) * 2654435761u >> 20);
    qsort(values, SORTED_COUNT, sizeof values[0], compare);
    spin();
    sink += values[0];
}

static __attribute__((noinline)) void *outer(void *unused)
{
    for (long i = 0; i < rounds; i++)
        middle();
    return unused;
}

static void handler(int number)
{
    outer(NULL);
    sink += number;
}

static __attribute__((noinline)) void read_clocks(void)
{
    struct timespec now;

    for (long i = 0; i < rounds * 300; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static int run_children(char *program, char *argument)
{
    int status = 0;

    if (fork() == 0)
        _exit(outer(NULL) != NULL);
    wait(NULL);
    if (fork() == 0) {
        execl(program, program, argument, "clock", NULL);
        _exit(1);
    }
    wait(&status);
    return status != 0;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[2] : "";
    pthread_t threads[2];
    int status = 0;

    rounds = strtol(argv[1], NULL, 10);
    if (strcmp(mode, "threads") == 0) {
        for (int i = 0; i < 2; i++)
            pthread_create(&threads[i], NULL, outer, NULL);
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    } else if (strcmp(mode, "signal") == 0) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
        raise(SIGUSR1);
    } else if (strcmp(mode, "clock") == 0) {
        read_clocks();
    } else if (*mode) {
        status = run_children(argv[2], argv[1]);
    }
    outer(NULL);
    return status;
}
