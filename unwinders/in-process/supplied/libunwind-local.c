/* libunwind's local API, a step at a time. */
#include "unwinders/in-process/backtrace.h"
#include "unwinders/in-process/supplied/libunwind_version.h"

size_t unwindiff_backtrace(uintptr_t *pcs, uintptr_t *sps, size_t capacity, void *context)
{
    unw_context_t registers;
    unw_cursor_t cursor;
    unw_word_t pc, sp;
    size_t count = 0;

    (void)context;
    if (unw_getcontext(&registers) != 0 || unw_init_local(&cursor, &registers) != 0)
        return 0;
    while (count < capacity && unw_step(&cursor) > 0 && unw_get_reg(&cursor, UNW_REG_IP, &pc) == 0) {
        if (unw_get_reg(&cursor, UNW_REG_SP, &sp) == 0)
            sps[count] = sp;
        pcs[count++] = pc;
    }
    return count;
}

const char *unwindiff_version(void)
{
    return LIBUNWIND_VERSION;
}

const char *unwindiff_api(void)
{
    return "unw_step (local)";
}
