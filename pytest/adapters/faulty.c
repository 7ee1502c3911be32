/*
 * The built-in unwinder with one fault, chosen by the name that this program is run under.
 * With FAULT_PC in the environment, the fault shows only in samples at that pc.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "unwinders/adapter.h"
#include "unwinders/builtin/operations.h"

static const struct arch *target;

static bool is_fault(const char *name)
{
    return strcmp(program_invocation_short_name, name) == 0;
}

static void describe(const struct arch *arch, struct unwinder_description *description)
{
    target = arch;
    builtin_unwinder.describe(arch, description);
    description->name = program_invocation_short_name;
    description->has_fast_path = is_fault("wrong-fast-path");
}

static void spoil(struct stack *stack, unsigned flags)
{
    struct frame *caller = &stack->frames[1];

    if (is_fault("drop-frame")) {
        memmove(caller, caller + 1, (--stack->count - 1) * sizeof *caller);
    } else if (is_fault("invent-frame")) {
        memmove(caller + 1, caller, (stack->count++ - 1) * sizeof *caller);
    } else if (is_fault("invent-root")) {
        stack->frames[stack->count++] = *caller;
    } else if (is_fault("shift-sp") || (is_fault("wrong-fast-path") && !(flags & UNWIND_REGISTERS))) {
        caller->sp += target->word_size;
    } else if (is_fault("corrupt-register") && caller->registers.known) {
        caller->registers.value[__builtin_ctzll(caller->registers.known & arch_callee_saved(target))] ^= 1;
    } else if (is_fault("stop-early")) {
        stack->count = 2;
        stack_stop(stack, "tired", NULL);
    } else if (is_fault("claim-root")) {
        stack_stop(stack, STOP_ROOT, NULL);
    }
}

static void unwind(void *space, const struct snapshot *snapshot, unsigned flags, struct stack *stack)
{
    const char *only_pc = getenv("FAULT_PC");

    builtin_unwinder.unwind(space, snapshot, flags, stack);
    if (only_pc && strtoull(only_pc, NULL, 0) != stack->frames[0].pc)
        return;
    if (is_fault("abort"))
        abort();
    while (is_fault("hang"))
        pause();
    if (is_fault("chatter"))
        printf("a library's stray line, and stdin gives %d\n", getchar());
    if (stack->count > 1)
        spoil(stack, flags);
}

int main(void)
{
    struct unwinder_operations operations = builtin_unwinder;

    operations.describe = describe;
    operations.unwind = unwind;
    return adapter_main(&operations);
}
