#include "unwinders/runner.h"

#include <time.h>

static uint64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

void runner_prepare(struct runner *runner, uint32_t space)
{
    uint64_t start = now();

    runner->spaces[space] = runner->operations->prepare(runner->arch);
    runner->set_up_nanoseconds += now() - start;
}

void runner_add_module(struct runner *runner, uint32_t space, const struct module_layout *module)
{
    uint64_t start = now();

    if (runner->spaces[space])
        runner->operations->add_module(runner->spaces[space], module);
    runner->set_up_nanoseconds += now() - start;
}

void runner_flush(struct runner *runner, uint32_t space)
{
    uint64_t start = now();

    if (runner->spaces[space])
        runner->operations->flush(runner->spaces[space]);
    runner->set_up_nanoseconds += now() - start;
}

void runner_unwind(struct runner *runner, uint32_t space, const struct snapshot *snapshot, unsigned flags,
                   struct stack *stack)
{
    stack_reset(stack, STACK_ANSWERED);
    if (!runner->spaces[space]) {
        stack_stop(stack, "no-address-space", "the unwinder could not prepare an address space");
        return;
    }

    uint64_t start = now();

    runner->operations->unwind(runner->spaces[space], snapshot, flags, stack);
    stack->nanoseconds = now() - start + runner->set_up_nanoseconds;
    runner->set_up_nanoseconds = 0;
    if (!*stack->stop)
        stack_stop(stack, "unstated", NULL);
}

void runner_finish(struct runner *runner, uint32_t space)
{
    if (runner->spaces[space])
        runner->operations->finish(runner->spaces[space]);
    runner->spaces[space] = NULL;
}

void runner_finish_all(struct runner *runner)
{
    for (uint32_t space = 0; space < PROTOCOL_MAX_SPACES; space++)
        runner_finish(runner, space);
}
