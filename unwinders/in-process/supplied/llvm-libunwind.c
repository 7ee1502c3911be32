/* LLVM's libunwind, a step at a time. */
#include "unwinders/in-process/backtrace.h"

/*
 * Its header cannot be installed beside that of the other libunwind, so its stable interface is declared
 * here. The context and the cursor are opaque, and smaller than this on every architecture.
 */
#define OPAQUE_WORDS 512
#define REGISTER_IP (-1)
#define REGISTER_SP (-2)

int unw_getcontext(void *context);
int unw_init_local(void *cursor, void *context);
int unw_step(void *cursor);
int unw_get_reg(void *cursor, int number, uintptr_t *value);

/*
 * The start-up code of Debian's build registers its frames with libgcc, if the program has that loaded.
 * libgcc then crashes on them at its next look-up, even in the program's own exceptions. It finds these
 * first.
 */
void __register_frame_info(const void *frames, void *object);
void *__deregister_frame_info(const void *frames);

void __register_frame_info(const void *frames, void *object)
{
    (void)frames, (void)object;
}

void *__deregister_frame_info(const void *frames)
{
    (void)frames;
    return NULL;
}

size_t unwindiff_backtrace(uintptr_t *pcs, uintptr_t *sps, size_t capacity, void *context)
{
    static _Alignas(16) uint64_t registers[OPAQUE_WORDS], cursor[OPAQUE_WORDS];
    size_t count = 0;

    (void)context;
    if (unw_getcontext(registers) != 0 || unw_init_local(cursor, registers) != 0)
        return 0;
    while (count < capacity && unw_step(cursor) > 0 && unw_get_reg(cursor, REGISTER_IP, &pcs[count]) == 0)
        unw_get_reg(cursor, REGISTER_SP, &sps[count++]);
    return count;
}

const char *unwindiff_version(void)
{
    return LLVM_VERSION;
}

const char *unwindiff_api(void)
{
    return "unw_step (LLVM)";
}
