/* Reads the true stack off the activations, as far as it is known at the time. */
#include "harness/record/shadow/internal.h"
#include "harness/record/shadow/signal_context.h"

uint64_t shadow_resume_address(const struct shadow *shadow)
{
    const struct arch_execution *execution = arch_execution(shadow->arch);
    const struct activation *current = shadow->current;
    struct registers saved;
    uint64_t status;

    if (!current->caller || activation_was_called(current))
        return 0;
    if (!current->signal_context)
        return current->frame.pc;
    if (!signal_context_read(shadow, current->signal_context, &saved))
        return 0;
    read_word(shadow,
              current->signal_context + execution->mode_register.context_word * shadow->arch->word_size,
              &status);
    return saved.value[shadow->pc] | execution_mode(execution, status);
}

static void take_registers(const struct shadow *shadow, const struct registers *registers,
                           struct frame *frame)
{
    uint64_t pc = registers->value[shadow->pc], plain = plain_address(shadow, pc);

    frame->pc = plain != pc && has_code_at(shadow, plain) ? plain : pc;
    frame_set_sp(frame, registers->value[shadow->sp]);
    frame->registers = *registers;
    frame->registers.known &= ~register_bit(shadow->pc) & ~register_bit(shadow->sp);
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

static bool add_possible_calls(struct hindsight *hindsight, const struct activation *activation,
                               struct noted_stack *noted)
{
    for (const GSList *link = activation->possible_calls; link; link = link->next) {
        struct possible_call *call = link->data;

        hindsight_keep_call(hindsight, &call->note);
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

    if (!signal_context_read(shadow, activation->signal_context, &saved) ||
        shadow_is_redirected(shadow, &activation->frame, &saved))
        return false;
    take_registers(shadow, &saved, frame);
    return true;
}

void shadow_note(struct shadow *shadow, struct noted_stack *noted)
{
    struct hindsight *hindsight = &shadow->process->hindsight;
    struct activation *activation = shadow->current;
    struct stack *stack = &noted->stack;

    noted->shadow = shadow;
    noted->moment = shadow->last_note = shadow->process->moment++;
    shadow->was_just_noted = true;
    noted->notes[0] = (struct frame_note){0};
    stack_reset(stack, STACK_ANSWERED);
    take_registers(shadow, shadow->registers, stack_push(stack, 0, FRAME_INTERRUPTED, METHOD_EXECUTION));
    for (;; activation = activation->caller) {
        hindsight_keep_call(hindsight, &activation->note);

        struct frame frame = activation->frame;
        struct frame_note note = activation->note;

        if (!add_possible_calls(hindsight, activation, noted))
            return;
        if (!activation->caller || activation->caller->has_returned ||
            (activation->signal_context && !read_interrupted(shadow, activation, &frame)))
            break;
        if (frame.kind == FRAME_RETURN && code_kind_at(shadow, note.callee) != CODE_ORDINARY)
            frame.registers.known = 0;
        if (activation->has_ever_risen)
            note.doubt = DOUBT_LIKELY;
        if (!add_frame(noted, &frame, &note))
            return;
    }
    stack_stop(stack, activation->is_root ? STOP_ROOT : STOP_UNKNOWN_CALLER, NULL);
}

void shadow_doubt_last_note(struct shadow *shadow)
{
    moments_add(shadow->switches, shadow->last_note, shadow->process->moment);
}

void shadow_settle(const struct snapshot *snapshot, struct noted_stack *noted)
{
    const struct shadow *shadow = noted->shadow;

    if (moments_contain(shadow->switches, noted->moment)) {
        stack_reset(&noted->stack, STACK_UNKNOWN);
        stack_stop(&noted->stack, "unknown", "the program is in the middle of a context switch");
    } else {
        hindsight_apply(&shadow->process->hindsight, shadow->arch, snapshot, noted);
    }
}

size_t shadow_other_stacks(const struct shadow *shadow, uint64_t *addresses, size_t capacity)
{
    size_t count = 0;

    for (const struct activation *each = shadow->current; each; each = each->caller) {
        if (each->has_left_stack && count < capacity)
            addresses[count++] = each->home_sp;
        if (each->caller && each->frame.kind == FRAME_INTERRUPTED && count < capacity)
            addresses[count++] = each->frame.sp;
    }
    return count;
}
