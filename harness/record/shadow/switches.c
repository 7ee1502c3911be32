/* Tells returns, jumps and tail calls from longjmp, exceptions and context switches, and follows those. */
#include "harness/record/shadow/internal.h"

/* A landing pad may run with the arguments of the call that threw taken off the stack. */
#define MAX_ARGUMENT_BYTES 256
/* Without symbols, addresses this close are taken to be in one function. */
#define NEARBY_CODE_BYTES 1024
/* The end of the outermost known frame is not known, and is taken to be within this. */
#define MAX_ROOT_FRAME_SIZE 65536

bool shadow_is_same_function(const struct shadow *shadow, uint64_t one, uint64_t other)
{
    uint64_t function = function_start(shadow, one);

    return function == function_start(shadow, other) &&
           (function || MAX(one, other) - MIN(one, other) < NEARBY_CODE_BYTES);
}

bool shadow_is_redirected(const struct shadow *shadow, const struct frame *interrupted,
                          const struct registers *registers)
{
    const struct arch_register *link = shadow->link;
    uint64_t pc = registers->value[shadow->pc];

    return registers->value[shadow->sp] != interrupted->sp ||
           (link && registers_has(&interrupted->registers, link->number) &&
            registers->value[link->number] != interrupted->registers.value[link->number]) ||
           (pc != interrupted->pc && !shadow_is_same_function(shadow, pc, interrupted->pc));
}

/*
 * A function that was made to look as if it had been called, as by makecontext. Where no symbol says that
 * a function starts here, it may as well be a context that was suspended in a way, or at a time, unseen.
 */
static void begin_context(struct shadow *shadow, bool enters_function)
{
    uint64_t pc = shadow_return_address_at_entry(shadow);
    uint64_t sp = current_sp(shadow) + shadow->pushed_by_call;
    bool may_return = pc != current_pc(shadow) && has_code_at(shadow, pc);
    /* No suspended context has 0 in its link register. */
    bool has_no_caller = shadow->link && pc == 0;
    bool is_new = !resume_points_find(shadow->resume_points, pc, sp) &&
                  (enters_function || has_no_caller || (may_return && shadow->has_seen_all));

    shadow_begin_activation(shadow, NULL)->is_root = is_new;
    if (is_new && may_return) {
        struct frame_note *note = &shadow_push_frame(shadow, pc, sp, FRAME_RETURN)->note;

        note->callee = current_pc(shadow);
        note->is_presumed = code_kind_at(shadow, pc) != CODE_GO_EXIT;
    }
}

/*
 * A landing pad has the frame pointer that its function had at the call, except in OCaml, which keeps none.
 */
static bool could_land_above(const struct shadow *shadow, const struct activation *callee)
{
    const struct frame *frame = &callee->frame;
    unsigned anchor = shadow->frame_pointer ? shadow->frame_pointer->number : NO_REGISTER;
    uint64_t sp = current_sp(shadow), function = function_start(shadow, current_pc(shadow));

    if (frame->kind == FRAME_TRAMPOLINE || sp - frame->sp > MAX_ARGUMENT_BYTES ||
        (activation_was_called(callee->caller) && sp - frame->sp > callee->caller->frame.sp - frame->sp))
        return false;
    return !shadow->current->has_left_stack || frame->method == METHOD_GDB ||
           !registers_has(&frame->registers, anchor) ||
           frame->registers.value[anchor] == shadow->registers->value[anchor] ||
           (function && function != current_pc(shadow) && function == function_start(shadow, frame->pc - 1));
}

/* The caller that an exception, or a jump like one, has landed in; NULL if there is none. */
static struct activation *find_landing(const struct shadow *shadow)
{
    struct activation *best = NULL;

    for (struct activation *callee = shadow->current; callee->caller; callee = callee->caller)
        if (could_land_above(shadow, callee) && (!best || callee->frame.sp > best->frame.sp))
            best = callee;
    return best ? best->caller : NULL;
}

void shadow_follow_switch(struct shadow *shadow)
{
    struct activation *target =
        resume_points_find(shadow->resume_points, current_pc(shadow), current_sp(shadow));
    bool enters_function = !target && function_start(shadow, current_pc(shadow)) == current_pc(shadow);

    moments_add(shadow->switches, shadow->current->doubt_from, shadow->process->moment);
    shadow_report_overwritten_slots(shadow);
    if (!target && !enters_function)
        target = shadow_follow_moved_stack(shadow);
    /* A new context's stack may end just where a caller's frame begins. */
    if (!target && !(enters_function && shadow->current->has_left_stack))
        target = find_landing(shadow);
    if (!target) {
        begin_context(shadow, enters_function);
        return;
    }
    shadow_watch_switch(shadow, target);
    shadow_make_current(shadow, target);
    shadow_clear_doubt(shadow);
}

/* After alloca, SP looks as it would on another stack, but the frame pointer still holds the frame. */
static bool is_anchored(const struct shadow *shadow)
{
    const struct activation *current = shadow->current;

    if (!shadow->frame_pointer)
        return false;

    uint64_t anchor = shadow->registers->value[shadow->frame_pointer->number];
    uint64_t end = activation_was_called(current) ? current->frame.sp : UINT64_MAX;

    return current_sp(shadow) < current->home_sp && current->home_sp <= anchor && anchor <= end &&
           (!registers_has(&current->frame.registers, shadow->frame_pointer->number) ||
            anchor != current->frame.registers.value[shadow->frame_pointer->number]);
}

/* With its frame taken down, a function either makes a tail call or goes back into its caller. */
static bool is_tail_call(const struct shadow *shadow, bool is_return, uint64_t from)
{
    const struct activation *current = shadow->current;
    uint64_t pc = current_pc(shadow);

    /* Without a link register, a tail call needs the return address to be on the stack still. */
    if (!shadow->link)
        return false;
    if (is_return || resume_points_find(shadow->resume_points, pc, current->frame.sp) == current->caller)
        return shadow_return_address_at_entry(shadow) == current->frame.pc;
    if (module_at(shadow, pc) != module_at(shadow, current->frame.pc))
        return true;

    uint64_t function = function_start(shadow, pc);

    return !function || function == pc || function == function_start(shadow, from) ||
           function != function_start(shadow, current->frame.pc - 1);
}

/* A return that leaves the frame standing is a jump, as in the i386 resolver of lazy binding. */
static bool stays_in_activation(const struct shadow *shadow, bool is_return, uint64_t from)
{
    const struct activation *current = shadow->current;
    uint64_t sp = current_sp(shadow);

    if (!activation_was_called(current))
        return !is_return;
    return sp < current->frame.sp || (sp == current->frame.sp && is_tail_call(shadow, is_return, from));
}

static bool has_callers_registers(const struct shadow *shadow)
{
    const struct registers *callers = &shadow->current->frame.registers;

    for (uint64_t left = callers->known & shadow->callee_saved; left; left &= left - 1)
        if (callers->value[__builtin_ctzll(left)] != shadow->registers->value[__builtin_ctzll(left)])
            return false;
    return true;
}

static struct activation *resumed_activation(const struct shadow *shadow)
{
    return resume_points_find(shadow->resume_points, current_pc(shadow), current_sp(shadow));
}

/* A context's frame pointer may look like an anchor by chance. No jump after alloca ends like this. */
static bool resumes_other_function(const struct shadow *shadow, uint64_t from)
{
    const struct activation *resumed = resumed_activation(shadow);

    return resumed && resumed != shadow->current &&
           !shadow_is_same_function(shadow, from, current_pc(shadow));
}

/* Follows a transfer to the return address, unless it goes to another run of the caller. */
static bool follow_return(struct shadow *shadow, const struct instruction *instruction, bool is_elsewhere)
{
    const struct activation *current = shadow->current;
    bool is_return = instruction->kind == INSTRUCTION_RETURN || current->has_own_link;
    uint64_t sp = current_sp(shadow);

    if (!activation_was_called(current) || current_pc(shadow) != current->frame.pc)
        return false;
    if (sp - instruction->popped == current->frame.sp || sp == current->frame.sp) {
        shadow_follow_return(shadow, true);
    } else if (is_return && !is_elsewhere && sp < current->frame.sp) {
        /* Millicode builds its caller's frame, and moves nothing. */
        shadow_follow_return(shadow, current->has_own_link);
    } else if ((has_callers_registers(shadow) || (is_return && current->has_risen)) &&
               (!resumed_activation(shadow) || resumed_activation(shadow) == current->caller) &&
               (is_return || sp > current->frame.sp)) {
        /* V8's functions drop their arguments by hand, and preserve no register. */
        shadow_follow_return(shadow, false);
    } else {
        return false;
    }
    return true;
}

/* A function that has moved its return address into its caller's frame goes on jumping about in itself. */
static bool goes_on_in_callers_frame(const struct shadow *shadow, uint64_t from)
{
    const struct activation *current = shadow->current;

    return current->has_risen && !resumed_activation(shadow) &&
           (shadow_is_same_function(shadow, from, current_pc(shadow)) ||
            (!shadow->link && shadow_return_address_at_entry(shadow) == current->frame.pc));
}

/* Whether the function has returned in all but the address, which is that of a tracer's hook or the like. */
static bool enters_hook(const struct shadow *shadow, bool is_return)
{
    const struct activation *current = shadow->current;
    uint64_t pc = current_pc(shadow), callee = current->note.callee;
    bool has_symbols = function_start(shadow, pc) || function_start(shadow, current->frame.pc - 1);
    /* A retpoline calls just ahead, only to have a return address to replace. */
    bool is_retpoline = current->note.is_presumed || (callee - current->frame.pc < MAX_SKIPPED_BYTES &&
                                                      function_start(shadow, callee) != callee);

    return (is_return || has_symbols) && !is_retpoline && has_callers_registers(shadow) &&
           !resumed_activation(shadow) && !shadow_is_same_function(shadow, pc, current->frame.pc - 1);
}

/* What the function does from now on is its caller's only if it returns there after all. */
static void go_on_in_doubt(struct shadow *shadow)
{
    shadow->current->note.serial = 0;
    shadow->current->note.fate = FATE_OPEN;
    shadow->current->note.doubt = DOUBT_LIKELY;
    shadow_clear_doubt(shadow);
}

/* The function has taken its frame down, and control goes elsewhere than to its return address. */
static void follow_diversion(struct shadow *shadow, bool is_return)
{
    hindsight_add_diversion(&shadow->process->hindsight, &shadow->current->note,
                            shadow_has_replaced_return_slot(shadow));
    if (enters_hook(shadow, is_return))
        go_on_in_doubt(shadow);
    else
        shadow_follow_switch(shadow);
}

/*
 * A return that leaves a part of the frame standing is a jump, or the way to a hook from a frame that has
 * moved.
 */
static void follow_jump(struct shadow *shadow, bool is_return, uint64_t from)
{
    struct activation *current = shadow->current;

    /* A compiler may take a link register that it has saved for the target of a jump table. */
    bool is_within =
        function_start(shadow, from) && shadow_is_same_function(shadow, from, current_pc(shadow));

    if (is_return && !is_within && shadow->link &&
        shadow_return_address_at_entry(shadow) == current_pc(shadow)) {
        hindsight_add_diversion(&shadow->process->hindsight, &current->note, false);
        go_on_in_doubt(shadow);
        return;
    }
    current->has_jumped_by_return |= is_return;
    shadow_watch_for_handmade_call(shadow, from);
}

static bool stays_elsewhere(const struct shadow *shadow, bool is_return, uint64_t from)
{
    return (!is_return && goes_on_in_callers_frame(shadow, from)) ||
           (!resumed_activation(shadow) && shadow_jumper_expects_return(shadow, from));
}

void shadow_follow_transfer(struct shadow *shadow, const struct instruction *instruction, uint64_t from)
{
    const struct activation *current = shadow->current;
    bool is_return = instruction->kind == INSTRUCTION_RETURN;
    bool is_elsewhere = current->has_left_stack &&
                        (is_return || !is_anchored(shadow) || resumes_other_function(shadow, from));
    bool is_frame_down =
        activation_was_called(current) && current_sp(shadow) - instruction->popped == current->frame.sp;

    if (shadow_follow_possible_return(shadow, instruction) ||
        follow_return(shadow, instruction, is_elsewhere))
        return;
    if (is_elsewhere ? stays_elsewhere(shadow, is_return, from)
                     : stays_in_activation(shadow, is_return, from))
        follow_jump(shadow, is_return, from);
    else if ((!is_elsewhere && is_frame_down) ||
             (is_return && current->has_ever_risen && enters_hook(shadow, true)))
        follow_diversion(shadow, is_return);
    else
        shadow_follow_switch(shadow);
}

static bool is_in_callers_frame(const struct activation *activation, uint64_t sp)
{
    return activation_was_called(activation) && sp > activation->frame.sp &&
           (activation_was_called(activation->caller) ? sp <= activation->caller->frame.sp
                                                      : sp - activation->frame.sp <= MAX_ROOT_FRAME_SIZE);
}

void shadow_watch_stack_pointer(struct shadow *shadow, bool was_loaded, uint64_t old_sp)
{
    struct activation *current = shadow->current;
    uint64_t sp = current_sp(shadow);
    uint64_t lowest = current->has_left_stack ? current->home_sp : old_sp;
    uint64_t highest = activation_was_called(current) ? current->frame.sp : lowest;
    bool is_home = lowest <= sp && sp <= highest;

    if (current->has_left_stack) {
        current->has_left_stack = !is_home;
    } else if (!is_home && (was_loaded || (activation_was_called(current) && sp > highest))) {
        current->has_left_stack = true;
        current->home_sp = old_sp;
    }
    current->has_risen = is_in_callers_frame(current, sp);
    current->has_ever_risen |= current->has_risen;
    shadow_drop_possible_calls(shadow);
    shadow_drop_slots(shadow);
}

/* A switch begins with the instruction that first loads one of the other context's registers. */
void shadow_watch_for_switch(struct shadow *shadow, const struct registers *before)
{
    struct activation *current = shadow->current;
    uint64_t preserved = shadow->callee_saved | (shadow->link ? register_bit(shadow->link->number) : 0);

    if (current->has_begun_to_switch)
        return;
    current->has_begun_to_switch = current->has_left_stack;
    for (; preserved; preserved &= preserved - 1) {
        unsigned number = __builtin_ctzll(preserved);

        current->has_begun_to_switch |= before->value[number] != shadow->registers->value[number];
    }
    if (current->has_begun_to_switch)
        current->doubt_from = shadow->was_just_noted ? shadow->last_note : shadow->process->moment;
}
