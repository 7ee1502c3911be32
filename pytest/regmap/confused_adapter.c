/* The built-in unwinder behind a register map that exchanges DWARF 2 and DWARF 3. */
#include "unwinders/adapter.h"
#include "unwinders/builtin/operations.h"

static void unwind(void *space, const struct snapshot *snapshot, unsigned flags, struct stack *stack)
{
    struct snapshot confused = *snapshot;

    confused.registers.value[2] = snapshot->registers.value[3];
    confused.registers.value[3] = snapshot->registers.value[2];
    builtin_strict_unwinder.unwind(space, &confused, flags, stack);
    /* Like a profiler, it shows no registers, so the mistake appears only where a rule needs one. */
    for (size_t i = 0; i < stack->count; i++)
        stack->frames[i].registers.known = 0;
}

int main(void)
{
    struct unwinder_operations operations = builtin_strict_unwinder;

    operations.unwind = unwind;
    return adapter_main(&operations);
}
