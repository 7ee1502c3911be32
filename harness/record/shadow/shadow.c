#include "harness/record/shadow/shadow.h"

#include "harness/record/modules.h"
#include "harness/record/shadow/chain.h"
#include "harness/record/shadow/entry.h"
#include "harness/record/shadow/signal_context.h"
#include "harness/record/shadow/state.h"

/* A signal frame that is further than this below the interrupted SP is on the alternate stack. */
#define MAX_SIGNAL_FRAME_SIZE 16384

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
    shadow->left_by_calls = g_hash_table_new(NULL, NULL);
    hindsight_init(&shadow->hindsight);
    shadow_restart(shadow, true);
    return shadow;
}

void shadow_destroy(struct shadow *shadow)
{
    if (!shadow)
        return;
    g_hash_table_unref(shadow->resume_points);
    g_hash_table_unref(shadow->left_by_calls);
    activation_release(shadow->current);
    activation_release(shadow->watched);
    hindsight_deinit(&shadow->hindsight);
    g_free(shadow);
}

void shadow_make_current(struct shadow *shadow, struct activation *activation)
{
    activation_hold(activation);
    activation_release(shadow->current);
    shadow->current = activation;
    shadow_drop_possible_calls(shadow);
}

struct activation *shadow_begin_activation(struct shadow *shadow, struct activation *caller)
{
    struct activation *activation = activation_create(caller);

    if (!caller)
        g_hash_table_add(shadow->left_by_calls, GSIZE_TO_POINTER(shadow_return_address_at_entry(shadow)));
    activation->doubt_from = shadow->moment;
    activation->note.serial = hindsight_add_call(&shadow->hindsight);
    activation_release(shadow->current);
    shadow->current = activation;
    return activation;
}

struct frame shadow_caller_frame(const struct shadow *shadow, uint64_t pc, uint64_t sp, enum frame_kind kind)
{
    struct frame frame = {pc, sp, true, kind, METHOD_EXECUTION, shadow->engine->registers};

    frame.registers.known = kind == FRAME_TRAMPOLINE ? 0 : shadow->callee_saved;
    return frame;
}

struct activation *shadow_push_frame(struct shadow *shadow, uint64_t pc, uint64_t sp, enum frame_kind kind)
{
    struct activation *activation = shadow_begin_activation(shadow, shadow->current);

    activation->frame = shadow_caller_frame(shadow, pc, sp, kind);
    activation->searched_from = sp;
    if (kind != FRAME_INTERRUPTED && !shadow->link)
        activation->note.return_slot = sp - shadow->pushed_by_call;
    return activation;
}

void shadow_restart(struct shadow *shadow, bool is_root)
{
    g_hash_table_remove_all(shadow->resume_points);
    shadow_begin_activation(shadow, NULL)->is_root = is_root;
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
        struct frame *frame = &shadow_begin_activation(shadow, shadow->current)->frame;

        *frame = backtrace->frames[count];
        frame->method = METHOD_GDB;
        if (frame->kind == FRAME_TRAMPOLINE)
            frame->registers.known = 0;
    }
    shadow_take_caller_from_entry(shadow);
}

uint64_t shadow_return_address_at_entry(const struct shadow *shadow)
{
    uint64_t address;

    if (shadow->link)
        return shadow->engine->registers.value[shadow->link->dwarf] & ~shadow->engine->pauth_mask;
    engine_read_word(shadow->engine, engine_sp(shadow->engine), &address);
    return address;
}

static void follow_call(struct shadow *shadow, const struct instruction *call, const struct registers *before)
{
    const struct engine *engine = shadow->engine;
    uint64_t target = engine_pc(engine);
    uint64_t sp = before->value[engine->sp];
    uint64_t return_address =
        call->link ? engine->registers.value[arch_register_by_name(engine->arch, call->link)->dwarf]
                   : shadow_return_address_at_entry(shadow);
    bool is_doubtful = false;

    if (target - return_address < MAX_SKIPPED_BYTES) {
        uint64_t function = modules_function_start(shadow->modules, target);
        bool is_inside = function && function < return_address;

        /* Unless a function starts there, a call to the next instruction only reads the pc. */
        if (is_inside && target == return_address) {
            g_hash_table_add(shadow->left_by_calls, GSIZE_TO_POINTER(return_address));
            return;
        }
        is_doubtful = is_inside || (!function && target == return_address);
    }
    g_hash_table_add(shadow->left_by_calls, GSIZE_TO_POINTER(return_address));
    resume_points_add(shadow->resume_points, shadow->current, return_address, sp);
    shadow_search_slots(shadow, sp);

    struct activation *callee = shadow_push_frame(shadow, return_address, sp, FRAME_RETURN);

    callee->note.callee = target;
    callee->note.is_presumed = is_doubtful;
    callee->has_own_link = call->link;
}

void shadow_clear_doubt(struct shadow *shadow)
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
    shadow_make_current(shadow, current->caller);
}

void shadow_follow_return(struct shadow *shadow, bool is_exact)
{
    hindsight_add_return(&shadow->hindsight, &shadow->current->frame, &shadow->current->note,
                         &shadow->engine->registers, is_exact);
    /* It has moved its frame, so there is no telling whether that earlier return was its own. */
    if (!is_exact && shadow->current->has_jumped_by_return)
        hindsight_add_diversion(&shadow->hindsight, &shadow->current->note, false);
    leave_activation(shadow);
    shadow_clear_doubt(shadow);
}

void shadow_follow(struct shadow *shadow, const struct instruction *instruction,
                   const struct registers *before)
{
    uint64_t old_sp = before->value[shadow->engine->sp], from = before->value[shadow->engine->pc];

    if (instruction->kind == INSTRUCTION_CALL) {
        follow_call(shadow, instruction, before);
    } else if (instruction->kind == INSTRUCTION_RETURN || instruction->kind == INSTRUCTION_INDIRECT_JUMP) {
        shadow_follow_transfer(shadow, instruction, from);
    } else if (instruction->kind == INSTRUCTION_BRANCH) {
        if (engine_pc(shadow->engine) != from + instruction->size)
            shadow_watch_for_handmade_call(shadow, from);
    } else {
        if (engine_sp(shadow->engine) != old_sp)
            shadow_watch_stack_pointer(shadow, instruction->kind == INSTRUCTION_LOAD_SP, old_sp);
        shadow_watch_for_switch(shadow, before);
    }
}

uint64_t shadow_enter_handler(struct shadow *shadow, const struct registers *interrupted)
{
    const struct engine *engine = shadow->engine;
    uint64_t context = signal_context_find(engine, &shadow->context_layout, interrupted);
    uint64_t trampoline = shadow_return_address_at_entry(shadow);
    uint64_t old_sp = interrupted->value[engine->sp];

    if (context) {
        shadow_push_frame(shadow, interrupted->value[engine->pc], old_sp, FRAME_INTERRUPTED);
        shadow->current->frame.registers = *interrupted;
        shadow->current->signal_context = context;
        shadow->current->is_on_first_stack &= old_sp - engine_sp(engine) < MAX_SIGNAL_FRAME_SIZE;
    } else {
        shadow_begin_activation(shadow, NULL);
    }
    g_hash_table_add(shadow->left_by_calls, GSIZE_TO_POINTER(trampoline));
    shadow_push_frame(shadow, trampoline, engine_sp(engine) + shadow->pushed_by_call, FRAME_TRAMPOLINE);
    return trampoline;
}

uint64_t shadow_resume_address(const struct shadow *shadow)
{
    return chain_resume_address(shadow);
}

void shadow_follow_sigreturn(struct shadow *shadow)
{
    const struct engine *engine = shadow->engine;
    struct frame interrupted = shadow->current->frame;

    if (!shadow->current->caller || activation_was_called(shadow->current)) {
        shadow_begin_activation(shadow, NULL);
    } else if (!shadow_is_redirected(shadow, &interrupted, &engine->registers)) {
        leave_activation(shadow);
    } else if (shadow_is_injected_call(shadow, &interrupted)) {
        leave_activation(shadow);
        shadow_begin_injected_call(shadow, &interrupted);
    } else if (resume_points_find(shadow->resume_points, engine_pc(engine), engine_sp(engine)) ||
               shadow_is_same_function(shadow, engine_pc(engine), interrupted.pc)) {
        shadow_follow_switch(shadow);
    } else {
        hindsight_add_switch(&shadow->hindsight, shadow->current->doubt_from, shadow->moment);
        shadow_begin_activation(shadow, NULL);
    }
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
    chain_note(shadow, noted);
}

void shadow_doubt_last_note(struct shadow *shadow)
{
    hindsight_add_switch(&shadow->hindsight, shadow->moment - 1, shadow->moment);
}

void shadow_settle(const struct shadow *shadow, const struct snapshot *snapshot, struct noted_stack *noted)
{
    hindsight_apply(&shadow->hindsight, shadow->engine->arch, snapshot, noted);
}

size_t shadow_other_stacks(const struct shadow *shadow, uint64_t *addresses, size_t capacity)
{
    return chain_other_stacks(shadow->current, addresses, capacity);
}

bool shadow_is_on_first_stack(const struct shadow *shadow)
{
    return shadow->current->is_on_first_stack && !shadow->current->has_left_stack;
}
