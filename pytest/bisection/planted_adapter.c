/*
 * The built-in unwinder with planted faults. Each three arguments are FAULT START END, and spoil the samples
 * whose pc is in that range: "short" stops at once, and "shift" moves the caller's sp.
 */
#include <stdlib.h>
#include <string.h>

#include "unwinders/adapter.h"
#include "unwinders/builtin/operations.h"

static char **faults;

static void unwind(void *space, const struct snapshot *snapshot, unsigned flags, struct stack *stack)
{
    builtin_unwinder.unwind(space, snapshot, flags, stack);
    for (char **fault = faults; fault[0] && fault[1] && fault[2] && stack->count > 1; fault += 3) {
        uint64_t pc = stack->frames[0].pc;

        if (pc < strtoull(fault[1], NULL, 0) || pc >= strtoull(fault[2], NULL, 0))
            continue;
        if (strcmp(fault[0], "short") == 0) {
            stack->count = 1;
            stack_stop(stack, "planted", NULL);
        } else {
            stack->frames[1].sp += 16;
        }
    }
}

int main(int argc, char **argv)
{
    struct unwinder_operations operations = builtin_unwinder;

    faults = argv + (argc > 0);
    operations.unwind = unwind;
    return adapter_main(&operations);
}
