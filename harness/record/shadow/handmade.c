/*
 * Calls without a call instruction: a jump with a return address that was put in place by hand, and a call
 * that a signal handler injects. Each is a frame for certain only once control has returned to it.
 *
 * A likely one begins an activation, as any call does. A jump that only might be one is kept on a list, so
 * that it does not disturb the function which makes it: most have just found an old address lying about.
 */
#include "harness/record/shadow/internal.h"

/* How far behind a jump its return address may lie, past some padding. */
#define MAX_PADDING_BYTES 32

/* A return to a function's start is no return into it, so that function has no frame to go on from. */
static bool starts_function(const struct shadow *shadow, uint64_t pc)
{
    return function_start(shadow, pc) == pc;
}

static struct activation *begin_likely_call(struct shadow *shadow, uint64_t pc, uint64_t sp,
                                            enum frame_kind kind)
{
    resume_points_add(shadow->resume_points, shadow->current, pc, sp);
    shadow_search_slots(shadow, sp);

    struct activation *callee = shadow_push_frame(shadow, pc, sp, kind);

    callee->note.callee = current_pc(shadow);
    callee->note.return_slot = shadow->link ? 0 : current_sp(shadow);
    callee->note.doubt = DOUBT_LIKELY;
    callee->note.is_last = kind == FRAME_RETURN && starts_function(shadow, pc);
    return callee;
}

static void add_possible_call(struct shadow *shadow, uint64_t pc, uint64_t sp, uint64_t from)
{
    struct possible_call *call = g_new0(struct possible_call, 1);

    call->frame = shadow_caller_frame(shadow, pc, sp, FRAME_RETURN);
    call->from = from;
    call->note.callee = current_pc(shadow);
    call->note.doubt = DOUBT_POSSIBLE;
    call->note.is_last = starts_function(shadow, pc);
    shadow->current->possible_calls = g_slist_prepend(shadow->current->possible_calls, call);
}

static struct possible_call *innermost_call(const struct activation *activation)
{
    return activation->possible_calls ? activation->possible_calls->data : NULL;
}

static void drop_innermost_call(struct activation *activation)
{
    g_free(innermost_call(activation));
    activation->possible_calls = g_slist_delete_link(activation->possible_calls, activation->possible_calls);
}

void shadow_drop_possible_calls(struct shadow *shadow)
{
    struct activation *current = shadow->current;

    while (innermost_call(current) && innermost_call(current)->frame.sp < current_sp(shadow))
        drop_innermost_call(current);
}

static bool was_left_by_call(const struct shadow *shadow, uint64_t address)
{
    return g_hash_table_contains(shadow->process->left_by_calls, GSIZE_TO_POINTER(address));
}

bool shadow_jumper_expects_return(const struct shadow *shadow, uint64_t from)
{
    uint64_t address = shadow_return_address_at_entry(shadow);
    uint64_t function = function_start(shadow, from);

    return !was_left_by_call(shadow, address) && address != current_pc(shadow) &&
           function == function_start(shadow, address) && (function || address - from <= MAX_PADDING_BYTES);
}

/* A tail call hands on the return address that its function was given. */
static bool is_handed_on(const struct shadow *shadow, uint64_t address, uint64_t sp, uint64_t from)
{
    const struct activation *current = shadow->current;
    const struct possible_call *last = innermost_call(current);

    if (last && last->frame.pc == address && last->from != from && (last->frame.sp == sp || shadow->link))
        return true;
    if (current->has_own_link || !activation_was_called(current))
        return current->has_own_link;
    return address == current->frame.pc ||
           (!shadow->link && sp == current->frame.sp && !current->has_ever_risen);
}

void shadow_watch_for_handmade_call(struct shadow *shadow, uint64_t from)
{
    uint64_t target = current_pc(shadow), sp = current_sp(shadow) + shadow->pushed_by_call;
    uint64_t function = function_start(shadow, target);

    if (function && function == function_start(shadow, from))
        return;

    uint64_t address = shadow_return_address_at_entry(shadow);
    const struct possible_call *last = innermost_call(shadow->current);
    bool is_stale = was_left_by_call(shadow, address);

    if (address == target || !has_code_at(shadow, address) || is_handed_on(shadow, address, sp, from) ||
        (is_stale && function != target))
        return;
    if (last && last->frame.sp == sp && (last->from == from || !shadow->link))
        drop_innermost_call(shadow->current);
    if (!is_stale && (function == target || address - from <= MAX_PADDING_BYTES))
        begin_likely_call(shadow, address, sp, FRAME_RETURN);
    else
        add_possible_call(shadow, address, sp, from);
}

bool shadow_is_injected_call(const struct shadow *shadow, const struct frame *interrupted)
{
    uint64_t address = shadow_return_address_at_entry(shadow);

    return address - interrupted->pc <= MAX_INSTRUCTION_SIZE && address != current_pc(shadow) &&
           (!shadow->link || address != interrupted->registers.value[shadow->link->number]);
}

void shadow_begin_injected_call(struct shadow *shadow, const struct frame *interrupted)
{
    const struct activation *caller = shadow->current;
    uint64_t address = shadow_return_address_at_entry(shadow);
    struct activation *callee = begin_likely_call(
        shadow, address, interrupted->sp, address == interrupted->pc ? FRAME_INTERRUPTED : FRAME_RETURN);

    /*
     * The handler has overwritten the link register, which may have held the only copy of a return address.
     */
    if (shadow->link && !caller->note.return_slot &&
        plain_address(shadow, interrupted->registers.value[shadow->link->number]) == caller->frame.pc)
        callee->note.is_last = true;
}

bool shadow_follow_possible_return(struct shadow *shadow, const struct instruction *instruction)
{
    struct activation *current = shadow->current;
    uint64_t pc = current_pc(shadow), sp = current_sp(shadow) - instruction->popped;

    for (const GSList *link = current->possible_calls; link; link = link->next) {
        struct possible_call *call = link->data;

        /* A jump through a table may happen to go where an earlier call returned. */
        if (call->frame.pc != pc || call->frame.sp != sp ||
            (instruction->kind != INSTRUCTION_RETURN && was_left_by_call(shadow, pc)))
            continue;
        hindsight_add_return(&shadow->process->hindsight, &call->frame, &call->note, shadow->registers, true);
        for (const GSList *rest = link->next; current->possible_calls != rest;)
            drop_innermost_call(current);
        shadow_clear_doubt(shadow);
        return true;
    }
    return false;
}
