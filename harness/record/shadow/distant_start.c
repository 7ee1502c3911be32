/* A thread that has run on unseen gets its callers from GDB, which is no truth, and from its registers. */
#include "harness/record/shadow/internal.h"

/*
 * At a function's first instruction, the thread still has the return address, SP and registers that the call
 * left. They replace the innermost of GDB's frames, if that has the same pc and SP. Where no symbol says that
 * a function starts here, the frame holds only if something returns to it.
 */
static void take_caller_from_entry(struct shadow *shadow)
{
    struct activation *current = shadow->current;
    struct frame *frame = &current->frame;
    uint64_t pc = current_pc(shadow);

    if (!current->caller) {
        /* Only GDB says that this function has no caller. */
        current->is_root = false;
        return;
    }
    if (frame->kind != FRAME_RETURN || frame->pc != shadow_return_address_at_entry(shadow) ||
        frame->sp != current_sp(shadow) + shadow->pushed_by_call)
        return;
    frame->method = METHOD_EXECUTION;
    frame->registers = *shadow->registers;
    frame->registers.known = shadow->callee_saved;
    current->searched_from = frame->sp;
    current->note.return_slot = shadow->link ? 0 : current_sp(shadow);
    current->note.callee = pc;
    current->note.is_presumed = function_start(shadow, pc) != pc;
}

void shadow_adopt(struct shadow *shadow, const struct stack *backtrace)
{
    size_t count = backtrace->status == STACK_ANSWERED ? MIN(backtrace->count, 1) : 0;

    while (count > 0 && count < backtrace->count && backtrace->frames[count].has_sp)
        count++;
    g_hash_table_remove_all(shadow->resume_points);
    shadow_restart(shadow, count == backtrace->count && stack_reached_root(backtrace));
    shadow->has_seen_all = false;
    while (count-- > 1) {
        struct frame *frame = &shadow_begin_activation(shadow, shadow->current)->frame;

        *frame = backtrace->frames[count];
        frame->method = METHOD_GDB;
        if (frame->kind == FRAME_TRAMPOLINE)
            frame->registers.known = 0;
    }
    take_caller_from_entry(shadow);
}
