/* An in-process unwinder with the fault that FAULT names. Without one it is glibc's. */
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum fault {
    NONE,
    DROPS_FRAME,
    STOPS_AT_SIGNAL,
    CRASHES,
    SCRIBBLES,
    DEADLOCKS,
    LOOPS,
};

#ifndef FAULT
#define FAULT NONE
#endif

/* This function, the handler and the trampoline. */
#define OWN_FRAMES 3

size_t unwindiff_backtrace(uintptr_t *pcs, uintptr_t *sps, size_t capacity, void *context);

__attribute__((constructor)) static void load_libgcc(void)
{
    void *frame;

    backtrace(&frame, 1);
}

size_t unwindiff_backtrace(uintptr_t *pcs, uintptr_t *sps, size_t capacity, void *context)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    volatile enum fault fault = FAULT;
    size_t count = backtrace((void **)pcs, capacity);

    (void)sps;
    if (fault == DROPS_FRAME && count > OWN_FRAMES + 2)
        memmove(pcs + OWN_FRAMES + 1, pcs + OWN_FRAMES + 2, (count-- - OWN_FRAMES - 2) * sizeof *pcs);
    if (fault == SCRIBBLES) {
        memset(context, 0xff, 2048);
        errno = EIO;
        memset(stdout, 0xff, sizeof(FILE));
    }
    if (fault == CRASHES)
        abort();
    while (fault == DEADLOCKS)
        pthread_mutex_lock(&lock);
    while (fault == LOOPS)
        continue;
    return fault == STOPS_AT_SIGNAL ? OWN_FRAMES : count;
}
