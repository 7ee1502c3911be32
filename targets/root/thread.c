/*
 * A pthread's stack, which ends in libc's clone and not in _start.
 *
 * @toolchain pie static
 * @flags -pthread
 * @record --from worker --all-stacks
 * @stack leaf worker * * <end>
 */
#include <pthread.h>

#include "target.h"

FRAME static long leaf(void)
{
    return opaque(1);
}

FRAME static void *worker(void *result)
{
    *(long *)result = HOLDING_PATTERNS(leaf());
    return NULL;
}

int main(void)
{
    long result = 0;
    pthread_t thread;
    return pthread_create(&thread, NULL, worker, &result) || pthread_join(thread, NULL) || result != 1;
}
