/* Tells returns, jumps and tail calls from longjmp, exceptions and context switches, and follows those. */
#include "harness/record/modules.h"
#include "harness/record/shadow_state.h"

/* A landing pad may run with the arguments of the call that threw taken off the stack. */
#define MAX_ARGUMENT_BYTES 256

/*
 * A function that was made to look as if it had been called, as by makecontext. Where no symbol says that
 * a function starts here, it may as well be a context that was suspended in a way, or at a time, unseen.
 */
static void begin_context(struct shadow *shadow, bool enters_function)
{
    const struct engine *engine = shadow->engine;
    uint64_t pc = shadow_return_address_at_entry(shadow);
    uint64_t sp = engine_sp(engine) + shadow->pushed_by_call;
    bool may_return = pc != engine_pc(engine) && modules_have_code_at(shadow->modules, pc);
    /* No suspended context has 0 in its link register. */
    bool has_no_caller = shadow->link && pc == 0;
    bool is_new = !resume_points_find(shadow->resume_points, pc, sp) &&
                  (enters_function || has_no_caller || (may_return && shadow->has_seen_all));

    shadow_begin_activation(shadow, NULL)->is_root = is_new;
    if (is_new && may_return)
        shadow_push_frame(shadow, pc, sp, FRAME_RETURN)->note =
            (struct frame_note){.callee = engine_pc(engine), .is_presumed = true};
}

/* A landing pad has the frame pointer that its function had at the call. */
static bool could_land_above(const struct shadow *shadow, const struct frame *frame)
{
    const struct registers *now = &shadow->engine->registers;
    unsigned anchor = shadow->frame_pointer ? shadow->frame_pointer->dwarf : NOT_A_REGISTER;

    return frame->kind != FRAME_TRAMPOLINE && engine_sp(shadow->engine) - frame->sp <= MAX_ARGUMENT_BYTES &&
           (!shadow->current->has_left_stack || frame->method == METHOD_GDB ||
            !registers_has(&frame->registers, anchor) ||
            frame->registers.value[anchor] == now->value[anchor]);
}

/* The caller that an exception, or a jump like one, has landed in; NULL if there is none. */
static struct activation *find_landing(const struct shadow *shadow)
{
    struct activation *best = NULL;

    for (struct activation *callee = shadow->current; callee->caller; callee = callee->caller)
        if (could_land_above(shadow, &callee->frame) && (!best || callee->frame.sp > best->frame.sp))
            best = callee;
    return best ? best->caller : NULL;
}

void shadow_follow_switch(struct shadow *shadow)
{
    const struct engine *engine = shadow->engine;
    struct activation *target =
        resume_points_find(shadow->resume_points, engine_pc(engine), engine_sp(engine));
    bool enters_function =
        !target && modules_function_start(shadow->modules, engine_pc(engine)) == engine_pc(engine);

    hindsight_add_switch(&shadow->hindsight, shadow->current->doubt_from, shadow->moment);
    /* A new context's stack may end just where a caller's frame begins. */
    if (!target && !(enters_function && shadow->current->has_left_stack))
        target = find_landing(shadow);
    if (!target) {
        begin_context(shadow, enters_function);
        return;
    }
    if (shadow->watched && target != shadow->watched && activation_descends_from(shadow->watched, target))
        shadow->watched_is_over = true;
    shadow_make_current(shadow, target);
    shadow_clear_doubt(shadow);
}

/* Whether the function was called, so that its frame ends at its caller's SP. */
static bool was_called(const struct activation *activation)
{
    return activation->caller && activation->frame.kind != FRAME_INTERRUPTED;
}

/* After alloca, SP looks as it would on another stack, but the frame pointer still holds the frame. */
static bool is_anchored(const struct shadow *shadow)
{
    const struct activation *current = shadow->current;

    if (!shadow->frame_pointer)
        return false;

    uint64_t anchor = shadow->engine->registers.value[shadow->frame_pointer->dwarf];
    uint64_t end = was_called(current) ? current->frame.sp : UINT64_MAX;

    return engine_sp(shadow->engine) < current->home_sp && current->home_sp <= anchor && anchor <= end &&
           (!registers_has(&current->frame.registers, shadow->frame_pointer->dwarf) ||
            anchor != current->frame.registers.value[shadow->frame_pointer->dwarf]);
}

/* With its frame taken down, a function either makes a tail call or goes back into its caller. */
static bool is_tail_call(const struct shadow *shadow, bool is_return, uint64_t from)
{
    const struct activation *current = shadow->current;
    uint64_t pc = engine_pc(shadow->engine);

    /* Without a link register, a tail call needs the return address to be on the stack still. */
    if (!shadow->link)
        return false;
    if (is_return || resume_points_find(shadow->resume_points, pc, current->frame.sp) == current->caller)
        return shadow_return_address_at_entry(shadow) == current->frame.pc;
    if (modules_find(shadow->modules, pc) != modules_find(shadow->modules, current->frame.pc))
        return true;

    uint64_t function = modules_function_start(shadow->modules, pc);

    return !function || function == pc || function == modules_function_start(shadow->modules, from) ||
           function != modules_function_start(shadow->modules, current->frame.pc - 1);
}

/* A return that leaves the frame standing is a jump, as in the i386 resolver of lazy binding. */
static bool stays_in_activation(const struct shadow *shadow, bool is_return, uint64_t from)
{
    const struct activation *current = shadow->current;
    uint64_t sp = engine_sp(shadow->engine);

    if (!was_called(current))
        return !is_return;
    return sp < current->frame.sp || (sp == current->frame.sp && is_tail_call(shadow, is_return, from));
}

void shadow_follow_transfer(struct shadow *shadow, const struct instruction *instruction, uint64_t from)
{
    const struct activation *current = shadow->current;
    bool is_return = instruction->kind == INSTRUCTION_RETURN;
    bool is_elsewhere = current->has_left_stack && (is_return || !is_anchored(shadow));
    bool is_to_caller = was_called(current) && engine_pc(shadow->engine) == current->frame.pc;
    uint64_t sp = engine_sp(shadow->engine);

    if (is_to_caller && (sp - instruction->popped == current->frame.sp ||
                         (is_return && !is_elsewhere && sp < current->frame.sp)))
        shadow_follow_return(shadow);
    else if (is_elsewhere || !stays_in_activation(shadow, is_return, from))
        shadow_follow_switch(shadow);
}

void shadow_watch_stack_pointer(struct shadow *shadow, bool was_loaded, uint64_t old_sp)
{
    struct activation *current = shadow->current;
    uint64_t sp = engine_sp(shadow->engine);
    uint64_t lowest = current->has_left_stack ? current->home_sp : old_sp;
    uint64_t highest = was_called(current) ? current->frame.sp : lowest;
    bool is_home = lowest <= sp && sp <= highest;

    if (current->has_left_stack) {
        current->has_left_stack = !is_home;
    } else if (!is_home && (was_loaded || (was_called(current) && sp > highest))) {
        current->has_left_stack = true;
        current->home_sp = old_sp;
    }
}

/* A switch begins with the instruction that first loads one of the other context's registers. */
void shadow_watch_for_switch(struct shadow *shadow, const struct registers *before)
{
    struct activation *current = shadow->current;
    uint64_t preserved = shadow->callee_saved | (shadow->link ? register_bit(shadow->link->dwarf) : 0);

    if (current->has_begun_to_switch)
        return;
    current->has_begun_to_switch = current->has_left_stack;
    for (; preserved; preserved &= preserved - 1) {
        unsigned number = __builtin_ctzll(preserved);

        current->has_begun_to_switch |= before->value[number] != shadow->engine->registers.value[number];
    }
    if (current->has_begun_to_switch)
        current->doubt_from = shadow->moment - (shadow->moment > 0);
}
