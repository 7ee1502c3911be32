#include "harness/record/engines/stepping.h"

static bool deliver_signal(struct engine *engine, GError **error)
{
    struct registers interrupted = engine->registers;
    enum delivery delivery;

    if (!engine->live->deliver(engine, &delivery, error))
        return false;
    if (engine->state != ENGINE_STOPPED || delivery == DELIVERY_NO_HANDLER)
        return true;
    return engine_report(
        engine,
        (struct event){delivery == DELIVERY_AT_HANDLER ? EVENT_SIGNAL : EVENT_GAP, .before = &interrupted},
        error);
}

static bool run_instruction(struct engine *engine, GError **error)
{
    struct engine_step step = engine_next_step(engine);
    struct registers before = engine->registers;
    struct event event = {EVENT_INSTRUCTION, .before = &before, .instruction = step.instruction};
    pid_t thread = engine->thread;

    if (step.role == CALL_EXIT_THREAD)
        return engine_report(engine, (struct event){.kind = EVENT_THREAD_EXIT}, error);
    if (step.role == CALL_SIGRETURN)
        step.resume_at = engine->listener.resume_address(engine->listener.data);
    if (!engine->live->step(engine, &step, error))
        return false;

    bool signal_came_first = engine->signal && engine_pc(engine) == before.value[engine->pc] &&
                             engine_sp(engine) == before.value[engine->sp];

    if (engine->state != ENGINE_STOPPED || signal_came_first)
        return true;
    if (instruction_was_skipped(&step.instruction, before.value[engine->pc], engine_pc(engine)))
        event.instruction.kind = INSTRUCTION_OTHER;
    if (engine->thread != thread)
        event.kind = EVENT_THREAD_START;
    else if (step.role == CALL_SIGRETURN)
        event.kind = EVENT_SIGRETURN;
    return engine_report(engine, event, error) &&
           (step.instruction.kind != INSTRUCTION_SYSTEM_CALL ||
            engine_report(engine, (struct event){.kind = EVENT_MAPPINGS}, error));
}

bool stepping_advance(struct engine *engine, GError **error)
{
    return engine->signal ? deliver_signal(engine, error) : run_instruction(engine, error);
}
