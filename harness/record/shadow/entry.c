#include "harness/record/shadow/entry.h"

#include "harness/record/modules.h"
#include "harness/record/shadow/state.h"

void shadow_take_caller_from_entry(struct shadow *shadow)
{
    const struct engine *engine = shadow->engine;
    struct activation *current = shadow->current;
    struct frame *frame = &current->frame;
    uint64_t pc = engine_pc(engine);

    if (!current->caller) {
        /* Only GDB says that this function has no caller. */
        current->is_root = false;
        return;
    }
    if (frame->kind != FRAME_RETURN || frame->pc != shadow_return_address_at_entry(shadow) ||
        frame->sp != engine_sp(engine) + shadow->pushed_by_call)
        return;
    frame->method = METHOD_EXECUTION;
    frame->registers = engine->registers;
    frame->registers.known = shadow->callee_saved;
    current->searched_from = frame->sp;
    current->note.return_slot = shadow->link ? 0 : engine_sp(engine);
    current->note.callee = pc;
    current->note.is_presumed = modules_function_start(shadow->modules, pc) != pc;
}
