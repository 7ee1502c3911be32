/* The built-in unwinder with a planted fault, which FAULT in the environment chooses. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "unwinders/adapter.h"
#include "unwinders/builtin/operations.h"

#define LARGE_FRAME 1024

static bool has_fault(const char *name)
{
    const char *fault = getenv("FAULT");

    return fault && strcmp(fault, name) == 0;
}

/* A cache that ignores the pc: it keeps the size of the first large frame, and gives it to deep leaves. */
static void misuse_cache(struct stack *stack)
{
    static uint64_t cached_size;

    if (!cached_size && stack->frames[1].sp - stack->frames[0].sp > LARGE_FRAME)
        cached_size = stack->frames[1].sp - stack->frames[0].sp;
    else if (cached_size && stack->frames[1].sp - stack->frames[0].sp <= sizeof(uint64_t) && stack->count > 6)
        stack->frames[1].sp = stack->frames[0].sp + cached_size;
}

/* Only in the first process that is asked, which makes the folder MARK. */
static bool is_first_process(void)
{
    static int is_first = -1;

    if (is_first < 0)
        is_first = mkdir(getenv("MARK") ?: "", 0700) == 0;
    return is_first;
}

static void unwind(void *space, const struct snapshot *snapshot, unsigned flags, struct stack *stack)
{
    static unsigned calls;

    builtin_unwinder.unwind(space, snapshot, flags, stack);
    calls++;
    if (has_fault("abort"))
        abort();
    if (stack->count > 2 && has_fault("shift"))
        stack->frames[2].sp += 16;
    if (stack->count > 2 && has_fault("cache"))
        misuse_cache(stack);
    if (stack->count > 2 && (has_fault("stop") || (has_fault("once") && is_first_process()) ||
                             (has_fault("tire") && calls > 10))) {
        stack->count = 2;
        stack_stop(stack, "error", NULL);
    }
}

int main(void)
{
    struct unwinder_operations operations = builtin_unwinder;

    operations.unwind = unwind;
    return adapter_main(&operations);
}
