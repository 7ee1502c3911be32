/* What the shared object of an in-process unwinder exports. docs/in-process.md describes it. */
#ifndef UNWINDIFF_UNWINDERS_IN_PROCESS_BACKTRACE_H
#define UNWINDIFF_UNWINDERS_IN_PROCESS_BACKTRACE_H

#include <stddef.h>
#include <stdint.h>

/*
 * Called from a signal handler, whose ucontext_t is `context`. Stores up to `capacity` return addresses,
 * innermost first, and returns how many. The handler's own frames may lead the list. `sps` arrives as
 * zeroes, and takes the stack pointer of each frame where the unwinder knows it.
 */
size_t unwindiff_backtrace(uintptr_t *pcs, uintptr_t *sps, size_t capacity, void *context);

/* Optional, and called once, outside any handler: the library's version, and the function under test. */
const char *unwindiff_version(void);
const char *unwindiff_api(void);

#endif
