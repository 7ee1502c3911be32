#include "harness/record/chain.h"

#include "harness/record/signal_context.h"

/* A handler may change its context, and the thread then goes on from what it has written. */
static bool read_interrupted(const struct activation *activation, const struct engine *engine,
                             const struct register_list *context_layout, struct frame *frame)
{
    if (!signal_context_read(engine, context_layout, activation->signal_context, &frame->registers))
        return false;
    frame->pc = frame->registers.value[engine->pc];
    frame->sp = frame->registers.value[engine->sp];
    frame->registers.known &= ~register_bit(engine->pc) & ~register_bit(engine->sp);
    return true;
}

uint64_t chain_resume_address(const struct activation *activation, const struct engine *engine,
                              const struct register_list *context_layout)
{
    struct frame frame = activation->frame;

    if (!activation->caller || frame.kind != FRAME_INTERRUPTED)
        return 0;
    return !activation->signal_context || read_interrupted(activation, engine, context_layout, &frame)
               ? frame.pc
               : 0;
}

void chain_note(const struct activation *activation, const struct engine *engine,
                const struct register_list *context_layout, struct noted_stack *noted)
{
    struct stack *stack = &noted->stack;

    noted->notes[0] = (struct frame_note){0};
    stack_reset(stack, STACK_ANSWERED);

    struct frame *frame = stack_push(stack, engine_pc(engine), FRAME_INTERRUPTED, METHOD_EXECUTION);

    frame_set_sp(frame, engine_sp(engine));
    frame->registers = engine->registers;
    frame->registers.known &= ~register_bit(engine->pc) & ~register_bit(engine->sp);
    for (; activation->caller && !activation->caller->has_returned; activation = activation->caller) {
        frame = stack_push(stack, 0, FRAME_RETURN, METHOD_EXECUTION);
        if (!frame)
            return;
        *frame = activation->frame;
        noted->notes[stack->count - 1] = activation->note;
        if (activation->signal_context && (!read_interrupted(activation, engine, context_layout, frame) ||
                                           frame->sp != activation->frame.sp)) {
            stack->count--;
            break;
        }
    }
    stack_stop(stack, activation->is_root ? STOP_ROOT : STOP_UNKNOWN_CALLER, NULL);
}

size_t chain_other_stacks(const struct activation *activation, uint64_t *addresses, size_t capacity)
{
    size_t count = 0;

    for (const struct activation *each = activation; each; each = each->caller) {
        if (each->has_left_stack && count < capacity)
            addresses[count++] = each->home_sp;
        if (each->caller && each->frame.kind == FRAME_INTERRUPTED && count < capacity)
            addresses[count++] = each->frame.sp;
    }
    return count;
}
