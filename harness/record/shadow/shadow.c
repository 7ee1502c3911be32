#include "harness/record/shadow/shadow.h"

#include "harness/record/shadow/internal.h"
#include "harness/record/shadow/signal_context.h"

/* A signal frame that is further than this below the interrupted SP is on the alternate stack. */
#define MAX_SIGNAL_FRAME_SIZE 16384

static struct shadow *shadow_create(struct shadows *shadows, const struct event *event)
{
    const struct arch *arch = shadows->view.arch;
    const struct shadow *first = g_hash_table_lookup(shadows->by_thread, GUINT_TO_POINTER(event->process));
    struct shadow *shadow = g_new(struct shadow, 1);

    *shadow = (struct shadow){
        .process = shadows,
        .arch = arch,
        .pc = arch_pc(arch),
        .sp = arch_sp(arch),
        .link = arch_register_by_role(arch, ROLE_LINK),
        .frame_pointer = arch_register_by_role(arch, ROLE_FRAME_POINTER),
        .callee_saved = arch_callee_saved(arch),
        .pushed_by_call = arch_pushed_by_call(arch),
        .context_layout = arch_register_list(arch, arch_execution(arch)->signal_context),
        .is_first_thread = event->thread == event->process,
        .registers = event->registers,
        .resume_points = first && event->thread != event->process ? g_hash_table_ref(first->resume_points)
                                                                  : resume_points_create(),
        .switches = moments_create(),
    };
    shadow_restart(shadow, false);
    return shadow;
}

static void shadow_destroy(gpointer data)
{
    struct shadow *shadow = data;

    g_hash_table_unref(shadow->resume_points);
    g_array_unref(shadow->switches);
    activation_release(shadow->current);
    activation_release(shadow->watched);
    g_free(shadow);
}

struct shadows *shadows_create(const struct process_view *view)
{
    struct shadows *shadows = g_new0(struct shadows, 1);

    shadows->view = *view;
    shadows->by_thread = g_hash_table_new(NULL, NULL);
    shadows->all = g_ptr_array_new_with_free_func(shadow_destroy);
    shadows->left_by_calls = g_hash_table_new(NULL, NULL);
    hindsight_init(&shadows->hindsight);
    return shadows;
}

void shadows_destroy(struct shadows *shadows)
{
    if (!shadows)
        return;
    g_hash_table_unref(shadows->by_thread);
    g_ptr_array_unref(shadows->all);
    g_hash_table_unref(shadows->left_by_calls);
    hindsight_deinit(&shadows->hindsight);
    g_free(shadows);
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
        g_hash_table_add(shadow->process->left_by_calls,
                         GSIZE_TO_POINTER(shadow_return_address_at_entry(shadow)));
    activation->doubt_from = shadow->process->moment;
    activation_release(shadow->current);
    shadow->current = activation;
    return activation;
}

struct frame shadow_caller_frame(const struct shadow *shadow, uint64_t pc, uint64_t sp, enum frame_kind kind)
{
    struct frame frame = {pc, sp, true, kind, METHOD_EXECUTION, *shadow->registers};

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
    shadow_begin_activation(shadow, NULL)->is_root = is_root;
    shadow->current->is_on_first_stack = true;
    shadow->has_seen_all = is_root && shadow->is_first_thread;
}

uint64_t shadow_return_address_at_entry(const struct shadow *shadow)
{
    uint64_t address;

    if (shadow->link)
        return plain_address(shadow, shadow->registers->value[shadow->link->number]);
    read_word(shadow, current_sp(shadow), &address);
    return address;
}

static void follow_call(struct shadow *shadow, const struct instruction *call, const struct registers *before)
{
    uint64_t target = current_pc(shadow);
    uint64_t sp = before->value[shadow->sp];
    uint64_t return_address =
        call->link ? shadow->registers->value[arch_register_by_name(shadow->arch, call->link)->number]
                   : shadow_return_address_at_entry(shadow);
    bool is_doubtful = false;

    if (target - return_address < MAX_SKIPPED_BYTES) {
        uint64_t function = function_start(shadow, target);
        bool is_inside = function && function < return_address;

        /* Unless a function starts there, a call to the next instruction only reads the pc. */
        if (is_inside && target == return_address) {
            g_hash_table_add(shadow->process->left_by_calls, GSIZE_TO_POINTER(return_address));
            return;
        }
        is_doubtful = is_inside || (!function && target == return_address);
    }
    g_hash_table_add(shadow->process->left_by_calls, GSIZE_TO_POINTER(return_address));
    resume_points_add(shadow->resume_points, shadow->current, return_address, sp);
    shadow_search_slots(shadow, sp);

    struct activation *callee = shadow_push_frame(shadow, return_address, sp, FRAME_RETURN);

    callee->note.callee = target;
    callee->note.is_presumed = is_doubtful;
    callee->has_own_link = call->link;
}

void shadow_clear_doubt(struct shadow *shadow)
{
    shadow->current->doubt_from = shadow->process->moment;
    shadow->current->has_begun_to_switch = shadow->current->has_left_stack;
}

static void leave_activation(struct shadow *shadow)
{
    struct activation *current = shadow->current;

    current->has_returned = true;
    current->watcher = NULL;
    resume_points_drop(shadow->resume_points, current);
    shadow_make_current(shadow, current->caller);
}

void shadow_follow_return(struct shadow *shadow, bool is_exact)
{
    hindsight_add_return(&shadow->process->hindsight, &shadow->current->frame, &shadow->current->note,
                         shadow->registers, is_exact);
    /* It has moved its frame, so there is no telling whether that earlier return was its own. */
    if (!is_exact && shadow->current->has_jumped_by_return)
        hindsight_add_diversion(&shadow->process->hindsight, &shadow->current->note, false);
    leave_activation(shadow);
    shadow_clear_doubt(shadow);
}

static void follow_instruction(struct shadow *shadow, const struct instruction *instruction,
                               const struct registers *before)
{
    uint64_t old_sp = before->value[shadow->sp], from = before->value[shadow->pc];

    if (instruction->kind == INSTRUCTION_CALL) {
        follow_call(shadow, instruction, before);
    } else if (instruction->kind == INSTRUCTION_RETURN || instruction->kind == INSTRUCTION_INDIRECT_JUMP) {
        shadow_follow_transfer(shadow, instruction, from);
    } else if (instruction->kind == INSTRUCTION_BRANCH) {
        if (current_pc(shadow) != from + instruction->size)
            shadow_watch_for_handmade_call(shadow, from);
    } else {
        if (current_sp(shadow) != old_sp)
            shadow_watch_stack_pointer(shadow, instruction->kind == INSTRUCTION_LOAD_SP, old_sp);
        shadow_watch_for_switch(shadow, before);
    }
}

static void enter_handler(struct shadow *shadow, const struct registers *interrupted)
{
    uint64_t context = signal_context_find(shadow, interrupted);
    uint64_t trampoline = shadow_return_address_at_entry(shadow);
    uint64_t old_sp = interrupted->value[shadow->sp];

    if (context) {
        shadow_push_frame(shadow, interrupted->value[shadow->pc], old_sp, FRAME_INTERRUPTED);
        shadow->current->frame.registers = *interrupted;
        shadow->current->signal_context = context;
        shadow->current->is_on_first_stack &= old_sp - current_sp(shadow) < MAX_SIGNAL_FRAME_SIZE;
    } else {
        shadow_begin_activation(shadow, NULL);
    }
    g_hash_table_add(shadow->process->left_by_calls, GSIZE_TO_POINTER(trampoline));
    shadow_push_frame(shadow, trampoline, current_sp(shadow) + shadow->pushed_by_call, FRAME_TRAMPOLINE);
}

static void follow_sigreturn(struct shadow *shadow)
{
    struct frame interrupted = shadow->current->frame;

    if (!shadow->current->caller || activation_was_called(shadow->current)) {
        shadow_begin_activation(shadow, NULL);
    } else if (!shadow_is_redirected(shadow, &interrupted, shadow->registers)) {
        leave_activation(shadow);
    } else if (shadow_is_injected_call(shadow, &interrupted)) {
        leave_activation(shadow);
        shadow_begin_injected_call(shadow, &interrupted);
    } else if (resume_points_find(shadow->resume_points, current_pc(shadow), current_sp(shadow)) ||
               shadow_is_same_function(shadow, current_pc(shadow), interrupted.pc)) {
        shadow_follow_switch(shadow);
    } else {
        moments_add(shadow->switches, shadow->current->doubt_from, shadow->process->moment);
        shadow_begin_activation(shadow, NULL);
    }
}

struct shadow *shadows_take_event(struct shadows *shadows, const struct event *event)
{
    struct shadow *shadow = g_hash_table_lookup(shadows->by_thread, GUINT_TO_POINTER(event->thread));

    /* The kernel may give the number of a thread that has ended to a new one. */
    if (!shadow || event->kind == EVENT_FORK ||
        (event->kind == EVENT_THREAD_START && event->thread != event->process)) {
        shadow = shadow_create(shadows, event);
        g_ptr_array_add(shadows->all, shadow);
        g_hash_table_insert(shadows->by_thread, GUINT_TO_POINTER(event->thread), shadow);
    }
    shadow->registers = event->registers;
    shadow->signature_mask = event->signature_mask;
    if (event->kind == EVENT_GAP || (event->kind == EVENT_THREAD_START && shadow->is_first_thread))
        g_hash_table_remove_all(shadow->resume_points);
    if (event->kind == EVENT_FORK)
        shadow_copy_frames(shadow,
                           g_hash_table_lookup(shadows->by_thread, GUINT_TO_POINTER(event->parent_thread)));
    else if (event->kind == EVENT_INSTRUCTION)
        follow_instruction(shadow, &event->instruction, event->before);
    else if (event->kind == EVENT_SIGNAL)
        enter_handler(shadow, event->before);
    else if (event->kind == EVENT_SIGRETURN)
        follow_sigreturn(shadow);
    else if (event->kind == EVENT_THREAD_START || event->kind == EVENT_GAP)
        shadow_restart(shadow, event->kind == EVENT_THREAD_START);
    shadow->was_just_noted &= event->kind == EVENT_PAUSE;
    return shadow;
}

size_t shadow_depth(const struct shadow *shadow)
{
    return shadow->current->depth;
}

uint64_t shadow_return_address(const struct shadow *shadow)
{
    return shadow->current->frame.pc;
}

bool shadow_is_on_first_stack(const struct shadow *shadow)
{
    return shadow->current->is_on_first_stack && !shadow->current->has_left_stack;
}
