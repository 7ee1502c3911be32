/* The built-in unwinder with a planted fault, which FAULT in the environment chooses. */
#include <stdlib.h>
#include <string.h>

#include "unwinders/adapter.h"
#include "unwinders/builtin/operations.h"

static bool has_fault(const char *name)
{
    const char *fault = getenv("FAULT");

    return fault && strcmp(fault, name) == 0;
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
    if (stack->count > 2 && (has_fault("stop") || (has_fault("tire") && calls > 10))) {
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
