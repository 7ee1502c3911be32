#include "harness/record/shadow.h"

#include "harness/record/chain.h"
#include "harness/record/hindsight.h"
#include "harness/record/modules.h"
#include "harness/record/signal_context.h"

/* A landing pad may run with the arguments of the call that threw taken off the stack. */
#define MAX_ARGUMENT_BYTES 256
/* A call that only reads the pc, or jumps over data, goes no further than this. */
#define MAX_SKIPPED_BYTES 256
/* A signal frame that is further than this below the interrupted SP is on the alternate stack. */
#define MAX_SIGNAL_FRAME_SIZE 16384

struct shadow {
    const struct engine *engine;
    const struct modules *modules;
    const struct arch_register *link, *frame_pointer; /* either may be NULL */
    uint64_t callee_saved;
    uint64_t pushed_by_call; /* bytes */
    struct register_list context_layout;

    struct activation *current;
    struct activation *watched;
    bool watched_is_over;
    bool has_seen_all; /* each call that a context could be suspended in */
    GHashTable *resume_points;
    uint64_t moment;
    struct hindsight hindsight;
};

struct shadow *shadow_create(const struct engine *engine, const struct modules *modules)
{
    struct shadow *shadow = g_new0(struct shadow, 1);

    shadow->engine = engine;
    shadow->modules = modules;
    shadow->link = arch_register_by_role(engine->arch, ROLE_LINK);
    shadow->frame_pointer = arch_register_by_role(engine->arch, ROLE_FRAME_POINTER);
    shadow->callee_saved = arch_callee_saved(engine->arch);
    shadow->pushed_by_call = shadow->link ? 0 : engine->arch->word_size;
    shadow->context_layout = arch_register_list(engine->arch, engine->execution->signal_context);
    shadow->resume_points = resume_points_create();
    hindsight_init(&shadow->hindsight);
    shadow_restart(shadow, true);
    return shadow;
}

void shadow_destroy(struct shadow *shadow)
{
    if (!shadow)
        return;
    g_hash_table_unref(shadow->resume_points);
    activation_release(shadow->current);
    activation_release(shadow->watched);
    hindsight_deinit(&shadow->hindsight);
    g_free(shadow);
}

static void make_current(struct shadow *shadow, struct activation *activation)
{
    activation_hold(activation);
    activation_release(shadow->current);
    shadow->current = activation;
}

static struct activation *begin_activation(struct shadow *shadow, struct activation *caller)
{
    struct activation *activation = activation_create(caller);

    activation->doubt_from = shadow->moment;
    activation_release(shadow->current);
    shadow->current = activation;
    return activation;
}

static struct activation *push_frame(struct shadow *shadow, uint64_t pc, uint64_t sp, enum frame_kind kind)
{
    struct activation *activation = begin_activation(shadow, shadow->current);

    activation->frame = (struct frame){pc, sp, true, kind, METHOD_EXECUTION, shadow->engine->registers};
    activation->frame.registers.known = kind == FRAME_RETURN ? shadow->callee_saved : 0;
    return activation;
}

void shadow_restart(struct shadow *shadow, bool is_root)
{
    g_hash_table_remove_all(shadow->resume_points);
    begin_activation(shadow, NULL)->is_root = is_root;
    shadow->current->is_on_first_stack = true;
    shadow->has_seen_all = is_root && shadow->engine->thread == shadow->engine->process;
}

void shadow_adopt(struct shadow *shadow, const struct stack *backtrace)
{
    size_t count = backtrace->status == STACK_ANSWERED ? MIN(backtrace->count, 1) : 0;

    while (count > 0 && count < backtrace->count && backtrace->frames[count].has_sp)
        count++;
    shadow_restart(shadow, count == backtrace->count && stack_reached_root(backtrace));
    shadow->has_seen_all = false;
    while (count-- > 1) {
        struct frame *frame = &begin_activation(shadow, shadow->current)->frame;

        *frame = backtrace->frames[count];
        frame->method = METHOD_GDB;
        if (frame->kind == FRAME_TRAMPOLINE)
            frame->registers.known = 0;
    }
}

/* The return address that a function would use which had just been called. */
static uint64_t return_address_at_entry(const struct shadow *shadow)
{
    uint64_t address;

    if (shadow->link)
        return shadow->engine->registers.value[shadow->link->dwarf];
    engine_read_word(shadow->engine, engine_sp(shadow->engine), &address);
    return address;
}

static void follow_call(struct shadow *shadow, const struct registers *before)
{
    const struct engine *engine = shadow->engine;
    uint64_t target = engine_pc(engine);
    uint64_t return_address = return_address_at_entry(shadow);
    bool is_doubtful = false;

    if (target - return_address < MAX_SKIPPED_BYTES) {
        uint64_t function = modules_function_start(shadow->modules, target);
        bool is_inside = function && function < return_address;

        /* Unless a function starts there, a call to the next instruction only reads the pc. */
        if (is_inside && target == return_address)
            return;
        is_doubtful = is_inside || (!function && target == return_address);
    }
    resume_points_add(shadow->resume_points, shadow->current, return_address, before->value[engine->sp]);
    push_frame(shadow, return_address, before->value[engine->sp], FRAME_RETURN)->note =
        (struct frame_note){.callee = target, .is_presumed = is_doubtful};
}

/* Nothing that the function has done so far was part of a switch. */
static void clear_doubt(struct shadow *shadow)
{
    shadow->current->doubt_from = shadow->moment;
    shadow->current->has_begun_to_switch = shadow->current->has_left_stack;
}

static void leave_activation(struct shadow *shadow)
{
    struct activation *current = shadow->current;

    current->has_returned = true;
    shadow->watched_is_over |= current == shadow->watched;
    resume_points_drop(shadow->resume_points, current);
    make_current(shadow, current->caller);
}

static void follow_return(struct shadow *shadow)
{
    hindsight_add_return(&shadow->hindsight, &shadow->current->frame, &shadow->current->note,
                         &shadow->engine->registers);
    leave_activation(shadow);
    clear_doubt(shadow);
}

/*
 * A function that was made to look as if it had been called, as by makecontext. Where no symbol says that
 * a function starts here, it may as well be a context that was suspended in a way, or at a time, unseen.
 */
static void begin_context(struct shadow *shadow, bool enters_function)
{
    const struct engine *engine = shadow->engine;
    uint64_t pc = return_address_at_entry(shadow);
    uint64_t sp = engine_sp(engine) + shadow->pushed_by_call;
    bool may_return = pc != engine_pc(engine) && modules_have_code_at(shadow->modules, pc);
    bool is_new = !resume_points_find(shadow->resume_points, pc, sp) &&
                  (enters_function || (may_return && shadow->has_seen_all));

    begin_activation(shadow, NULL)->is_root = is_new;
    if (is_new && may_return)
        push_frame(shadow, pc, sp, FRAME_RETURN)->note =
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

/* Control has left the current function otherwise than by a return or a tail call. */
static void follow_switch(struct shadow *shadow)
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
    make_current(shadow, target);
    clear_doubt(shadow);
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
    uint64_t anchor =
        shadow->frame_pointer ? shadow->engine->registers.value[shadow->frame_pointer->dwarf] : 0;
    uint64_t end = was_called(current) ? current->frame.sp : UINT64_MAX;

    return engine_sp(shadow->engine) < current->home_sp && current->home_sp <= anchor && anchor <= end &&
           (!registers_has(&current->frame.registers, shadow->frame_pointer->dwarf) ||
            anchor != current->frame.registers.value[shadow->frame_pointer->dwarf]);
}

static void follow_transfer(struct shadow *shadow, const struct instruction *instruction)
{
    const struct activation *current = shadow->current;
    bool is_return = instruction->kind == INSTRUCTION_RETURN;
    uint64_t pc = engine_pc(shadow->engine);
    uint64_t sp = engine_sp(shadow->engine);

    if (!was_called(current)) {
        if (is_return || (current->has_left_stack && !is_anchored(shadow)))
            follow_switch(shadow);
        return;
    }
    if (pc == current->frame.pc && sp - instruction->popped == current->frame.sp) {
        follow_return(shadow);
        return;
    }
    if (current->has_left_stack && (is_return || !is_anchored(shadow))) {
        follow_switch(shadow);
        return;
    }
    /* Without a link register, a tail call needs the return address to be on the stack still. */
    if (sp == current->frame.sp && (!shadow->link || is_return ||
                                    resume_points_find(shadow->resume_points, pc, sp) == current->caller)) {
        bool keeps_link = shadow->link && return_address_at_entry(shadow) == current->frame.pc;

        if (!keeps_link)
            follow_switch(shadow);
    } else if (sp > current->frame.sp) {
        follow_switch(shadow);
    } else if (is_return && pc == current->frame.pc) {
        follow_return(shadow);
    }
}

static void watch_stack_pointer(struct shadow *shadow, bool was_loaded, uint64_t old_sp)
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
static void watch_for_switch(struct shadow *shadow, const struct registers *before)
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

void shadow_follow(struct shadow *shadow, const struct instruction *instruction,
                   const struct registers *before)
{
    uint64_t old_sp = before->value[shadow->engine->sp];

    if (instruction->kind == INSTRUCTION_CALL) {
        follow_call(shadow, before);
    } else if (instruction->kind == INSTRUCTION_RETURN || instruction->kind == INSTRUCTION_INDIRECT_JUMP) {
        follow_transfer(shadow, instruction);
    } else {
        if (engine_sp(shadow->engine) != old_sp)
            watch_stack_pointer(shadow, instruction->kind == INSTRUCTION_LOAD_SP, old_sp);
        watch_for_switch(shadow, before);
    }
}

uint64_t shadow_enter_handler(struct shadow *shadow, const struct registers *interrupted)
{
    const struct engine *engine = shadow->engine;
    uint64_t context = signal_context_find(engine, &shadow->context_layout, interrupted);
    uint64_t trampoline = return_address_at_entry(shadow);
    uint64_t old_sp = interrupted->value[engine->sp];

    if (context) {
        push_frame(shadow, interrupted->value[engine->pc], old_sp, FRAME_INTERRUPTED)->signal_context =
            context;
        shadow->current->is_on_first_stack &= old_sp - engine_sp(engine) < MAX_SIGNAL_FRAME_SIZE;
    } else {
        begin_activation(shadow, NULL);
    }
    push_frame(shadow, trampoline, engine_sp(engine) + shadow->pushed_by_call, FRAME_TRAMPOLINE);
    return trampoline;
}

uint64_t shadow_resume_address(const struct shadow *shadow)
{
    return chain_resume_address(shadow->current, shadow->engine, &shadow->context_layout);
}

void shadow_follow_sigreturn(struct shadow *shadow)
{
    struct activation *current = shadow->current;

    if (!current->caller || current->frame.kind != FRAME_INTERRUPTED)
        begin_activation(shadow, NULL);
    else if (engine_sp(shadow->engine) != current->frame.sp)
        follow_switch(shadow);
    else
        leave_activation(shadow);
}

size_t shadow_depth(const struct shadow *shadow)
{
    return shadow->current->depth;
}

uint64_t shadow_return_address(const struct shadow *shadow)
{
    return shadow->current->frame.pc;
}

void shadow_watch_call(struct shadow *shadow)
{
    activation_release(shadow->watched);
    shadow->watched = activation_hold(shadow->current);
    shadow->watched_is_over = false;
}

bool shadow_watched_call_is_over(const struct shadow *shadow)
{
    return shadow->watched_is_over;
}

void shadow_note(struct shadow *shadow, struct noted_stack *noted)
{
    noted->moment = shadow->moment++;
    chain_note(shadow->current, shadow->engine, &shadow->context_layout, noted);
}

void shadow_doubt_last_note(struct shadow *shadow)
{
    hindsight_add_switch(&shadow->hindsight, shadow->moment - 1, shadow->moment);
}

void shadow_settle(const struct shadow *shadow, struct noted_stack *noted)
{
    hindsight_apply(&shadow->hindsight, noted);
}

size_t shadow_other_stacks(const struct shadow *shadow, uint64_t *addresses, size_t capacity)
{
    return chain_other_stacks(shadow->current, addresses, capacity);
}

bool shadow_is_on_first_stack(const struct shadow *shadow)
{
    return shadow->current->is_on_first_stack && !shadow->current->has_left_stack;
}
