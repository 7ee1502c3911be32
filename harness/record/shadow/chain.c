#include "harness/record/shadow/chain.h"

#include "harness/record/modules.h"
#include "harness/record/shadow/signal_context.h"
#include "harness/record/shadow/state.h"

uint64_t chain_resume_address(const struct shadow *shadow)
{
    const struct activation *current = shadow->current;
    struct registers saved;

    if (!current->caller || activation_was_called(current))
        return 0;
    if (!current->signal_context)
        return current->frame.pc;
    return signal_context_read(shadow->engine, &shadow->context_layout, current->signal_context, &saved)
               ? saved.value[shadow->engine->pc]
               : 0;
}

static void take_registers(const struct shadow *shadow, const struct registers *registers,
                           struct frame *frame)
{
    const struct engine *engine = shadow->engine;
    uint64_t pc = registers->value[engine->pc], plain = pc & ~engine->pauth_mask;

    frame->pc = plain != pc && modules_have_code_at(shadow->modules, plain) ? plain : pc;
    frame_set_sp(frame, registers->value[engine->sp]);
    frame->registers = *registers;
    frame->registers.known &= ~register_bit(engine->pc) & ~register_bit(engine->sp);
}

/* Returns false if the stack is full. */
static bool add_frame(struct noted_stack *noted, const struct frame *frame, const struct frame_note *note)
{
    struct frame *added = stack_push(&noted->stack, 0, FRAME_RETURN, METHOD_EXECUTION);

    if (!added)
        return false;
    *added = *frame;
    noted->notes[noted->stack.count - 1] = *note;
    return true;
}

static bool add_possible_calls(const struct activation *activation, struct noted_stack *noted)
{
    for (const GSList *link = activation->possible_calls; link; link = link->next) {
        const struct possible_call *call = link->data;

        if (!add_frame(noted, &call->frame, &call->note))
            return false;
    }
    return true;
}

/* A handler may change its context, and the thread then goes on from what it has written. */
static bool read_interrupted(const struct shadow *shadow, const struct activation *activation,
                             struct frame *frame)
{
    struct registers saved;

    if (!signal_context_read(shadow->engine, &shadow->context_layout, activation->signal_context, &saved) ||
        shadow_is_redirected(shadow, &activation->frame, &saved))
        return false;
    take_registers(shadow, &saved, frame);
    return true;
}

void chain_note(const struct shadow *shadow, struct noted_stack *noted)
{
    const struct activation *activation = shadow->current;
    struct stack *stack = &noted->stack;

    noted->notes[0] = (struct frame_note){0};
    stack_reset(stack, STACK_ANSWERED);
    take_registers(shadow, &shadow->engine->registers,
                   stack_push(stack, 0, FRAME_INTERRUPTED, METHOD_EXECUTION));
    for (;; activation = activation->caller) {
        struct frame frame = activation->frame;
        struct frame_note note = activation->note;

        if (!add_possible_calls(activation, noted))
            return;
        if (!activation->caller || activation->caller->has_returned ||
            (activation->signal_context && !read_interrupted(shadow, activation, &frame)))
            break;
        if (activation->has_ever_risen)
            note.doubt = DOUBT_LIKELY;
        if (!add_frame(noted, &frame, &note))
            return;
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
