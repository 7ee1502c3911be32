/* libunwind's fast trace, which heap profilers use. */
#include "unwinders/in-process/backtrace.h"
#include "unwinders/in-process/supplied/libunwind_version.h"

/* The first call reaches malloc for its thread-local cache, but only because we load the library late. */
__attribute__((constructor)) static void allocate_cache(void)
{
    void *frame;

    unw_backtrace(&frame, 1);
}

size_t unwindiff_backtrace(uintptr_t *pcs, uintptr_t *sps, size_t capacity, void *context)
{
    int count = unw_backtrace((void **)pcs, capacity);

    (void)sps;
    (void)context;
    return count > 0 ? count : 0;
}

const char *unwindiff_version(void)
{
    return LIBUNWIND_VERSION;
}

const char *unwindiff_api(void)
{
    return "unw_backtrace";
}
