/* libgcc's unwinder, which C++ exceptions use. */
#include <unwind.h>

#include "unwinders/in-process/backtrace.h"

#define TEXT(number) #number
#define VERSION_TEXT(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

struct trace {
    uintptr_t *pcs;
    size_t count, capacity;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *data)
{
    struct trace *trace = data;

    if (trace->count == trace->capacity)
        return _URC_END_OF_STACK;
    trace->pcs[trace->count++] = _Unwind_GetIP(frame);
    return _URC_NO_REASON;
}

size_t unwindiff_backtrace(uintptr_t *pcs, uintptr_t *sps, size_t capacity, void *context)
{
    struct trace trace = {.pcs = pcs, .capacity = capacity};

    (void)sps;
    (void)context;
    _Unwind_Backtrace(add_frame, &trace);
    /* An undefined return address, which marks the root, is reported as one more frame at address 0. */
    return trace.count > 0 && pcs[trace.count - 1] == 0 ? trace.count - 1 : trace.count;
}

/* The library does not tell, so this is the version of the compiler that it came with. */
const char *unwindiff_version(void)
{
    return VERSION_TEXT(__GNUC__, __GNUC_MINOR__, __GNUC_PATCHLEVEL__);
}

const char *unwindiff_api(void)
{
    return "_Unwind_Backtrace";
}
