/* libunwind's fast trace, which heap profilers use. */
#include "unwinders/in-process/backtrace.h"
#include "unwinders/in-process/supplied/libunwind_version.h"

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
