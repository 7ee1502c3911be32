/*
 * Calls without a call instruction: a jump with a return address that was put in place by hand, and a call
 * that a signal handler injects. Each is a frame for certain only once control has returned to it.
 */
#include "harness/record/modules.h"
#include "harness/record/shadow_state.h"

/* How far behind a jump its return address may lie, past some padding. */
#define MAX_PADDING_BYTES 32

static void add_call(struct shadow *shadow, struct frame frame, enum frame_doubt doubt, uint64_t from)
{
    struct activation *current = shadow->current;
    struct handmade_call *call = g_new0(struct handmade_call, 1);

    call->frame = frame;
    call->from = from;
    call->note.serial = hindsight_add_call(&shadow->hindsight);
    call->note.callee = engine_pc(shadow->engine);
    call->note.doubt = doubt;
    /* A return to a function's start is no return into it, so that function has no frame to go on from. */
    call->note.is_last =
        frame.kind == FRAME_RETURN && modules_function_start(shadow->modules, frame.pc) == frame.pc;
    current->handmade_calls = g_slist_prepend(current->handmade_calls, call);
}

static void drop_innermost_call(struct activation *activation)
{
    g_free(activation->handmade_calls->data);
    activation->handmade_calls = g_slist_delete_link(activation->handmade_calls, activation->handmade_calls);
}

static struct handmade_call *innermost_call(const struct activation *activation)
{
    return activation->handmade_calls ? activation->handmade_calls->data : NULL;
}

void shadow_drop_handmade_calls(struct shadow *shadow)
{
    struct activation *current = shadow->current;

    while (innermost_call(current) && innermost_call(current)->frame.sp < engine_sp(shadow->engine))
        drop_innermost_call(current);
}

static bool was_left_by_call(const struct shadow *shadow, uint64_t address)
{
    return g_hash_table_contains(shadow->left_by_calls, GSIZE_TO_POINTER(address));
}

bool shadow_jumper_expects_return(const struct shadow *shadow, uint64_t from)
{
    uint64_t address = shadow_return_address_at_entry(shadow);
    uint64_t function = modules_function_start(shadow->modules, from);

    return !was_left_by_call(shadow, address) && address != engine_pc(shadow->engine) &&
           function == modules_function_start(shadow->modules, address) &&
           (function || address - from <= MAX_PADDING_BYTES);
}

/* A tail call hands on the return address that its function was given. */
static bool is_handed_on(const struct shadow *shadow, uint64_t address, uint64_t sp)
{
    const struct activation *current = shadow->current;

    return current->has_own_link ||
           (activation_was_called(current) &&
            (address == current->frame.pc || (!shadow->link && sp == current->frame.sp)));
}

void shadow_watch_for_handmade_call(struct shadow *shadow, uint64_t from)
{
    struct activation *current = shadow->current;
    uint64_t target = engine_pc(shadow->engine), sp = engine_sp(shadow->engine) + shadow->pushed_by_call;
    uint64_t function = modules_function_start(shadow->modules, target);

    if (function && function == modules_function_start(shadow->modules, from))
        return;

    uint64_t address = shadow_return_address_at_entry(shadow);
    const struct handmade_call *last = innermost_call(current);
    bool is_stale = was_left_by_call(shadow, address);

    if (address == target || !modules_have_code_at(shadow->modules, address) ||
        is_handed_on(shadow, address, sp) || (is_stale && function != target))
        return;
    if (last && last->frame.pc == address && last->from != from &&
        (last->frame.sp == sp || shadow->link || last->frame.kind == FRAME_INTERRUPTED))
        return;
    if (last && last->frame.sp == sp && (last->from == from || !shadow->link))
        drop_innermost_call(current);

    bool is_likely = !is_stale && (function == target || address - from <= MAX_PADDING_BYTES);

    add_call(shadow, shadow_caller_frame(shadow, address, sp, FRAME_RETURN),
             is_likely ? DOUBT_LIKELY : DOUBT_POSSIBLE, from);
}

bool shadow_is_injected_call(const struct shadow *shadow, const struct frame *interrupted)
{
    uint64_t address = shadow_return_address_at_entry(shadow);

    return address - interrupted->pc <= MAX_INSTRUCTION_SIZE && address != engine_pc(shadow->engine) &&
           (!shadow->link || address != interrupted->registers.value[shadow->link->dwarf]);
}

void shadow_add_injected_call(struct shadow *shadow, const struct frame *interrupted)
{
    struct activation *current = shadow->current;
    uint64_t address = shadow_return_address_at_entry(shadow);
    enum frame_kind kind = address == interrupted->pc ? FRAME_INTERRUPTED : FRAME_RETURN;
    uint64_t next = innermost_call(current) ? innermost_call(current)->frame.pc : current->frame.pc;

    add_call(shadow, shadow_caller_frame(shadow, address, interrupted->sp, kind), DOUBT_LIKELY,
             interrupted->pc);
    /* The handler has overwritten the link register, which may have held the only copy of a return address.
     */
    if (shadow->link && !current->note.return_slot &&
        (interrupted->registers.value[shadow->link->dwarf] & ~shadow->engine->pauth_mask) == next)
        innermost_call(current)->note.is_last = true;
}

bool shadow_follow_handmade_return(struct shadow *shadow, const struct instruction *instruction)
{
    struct activation *current = shadow->current;
    uint64_t pc = engine_pc(shadow->engine), sp = engine_sp(shadow->engine);

    for (const GSList *link = current->handmade_calls; link; link = link->next) {
        const struct handmade_call *call = link->data;

        /* A jump through a table may happen to go where an earlier call returned. */
        if (call->frame.pc != pc || (call->frame.sp != sp && call->frame.sp != sp - instruction->popped) ||
            (instruction->kind != INSTRUCTION_RETURN && call->note.doubt == DOUBT_POSSIBLE &&
             was_left_by_call(shadow, pc)))
            continue;
        hindsight_add_return(&shadow->hindsight, &call->frame, &call->note, &shadow->engine->registers, true);
        for (const GSList *rest = link->next; current->handmade_calls != rest;)
            drop_innermost_call(current);
        shadow_clear_doubt(shadow);
        return true;
    }
    return false;
}
