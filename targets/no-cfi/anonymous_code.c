/*
 * Code in an anonymous mapping, as a JIT compiler makes it. It keeps a frame pointer and calls back.
 *
 * @source parts/relocatable.S
 * @toolchain nopie fp
 * @flags -Wl,-z,now
 * @stack callback * run_copy main
 * @cause jit
 */
#include <string.h>
#include <sys/mman.h>

#include "target.h"

extern const char relocatable_start[], relocatable_end[];
long enter_copy(void);

char *copy;

FRAME long callback(void)
{
    return opaque(7);
}

FRAME static long run_copy(void)
{
    return HOLDING_PATTERNS(enter_copy());
}

int main(void)
{
    size_t size = (size_t)relocatable_end - (size_t)relocatable_start;
    copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return 1;
    memcpy(copy, relocatable_start, size);
    if (mprotect(copy, size, PROT_READ | PROT_EXEC))
        return 1;
    __builtin___clear_cache(copy, copy + size);
    return run_copy() != 7;
}
