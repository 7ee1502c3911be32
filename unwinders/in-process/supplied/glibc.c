/* glibc's backtrace(), which crash handlers use. */
#include <execinfo.h>
#include <gnu/libc-version.h>

#include "unwinders/in-process/backtrace.h"

/* The first call loads libgcc, so its manual says to make that call before any signal can come. */
__attribute__((constructor)) static void load_libgcc(void)
{
    void *frame;

    backtrace(&frame, 1);
}

size_t unwindiff_backtrace(uintptr_t *pcs, uintptr_t *sps, size_t capacity, void *context)
{
    (void)sps;
    (void)context;
    return backtrace((void **)pcs, capacity);
}

const char *unwindiff_version(void)
{
    return gnu_get_libc_version();
}

const char *unwindiff_api(void)
{
    return "backtrace";
}
