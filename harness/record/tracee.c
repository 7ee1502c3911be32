#include "harness/record/tracee.h"

#include <sys/wait.h>

#include "harness/system/interrupt.h"
#include "harness/system/message.h"

bool tracee_init(struct tracee *tracee, struct engine *engine, struct capture_writer *writer,
                 struct spool *spool, GError **error)
{
    *tracee = (struct tracee){.engine = engine};
    engine_find_stack_end(engine);
    tracee->shadow = shadow_create(engine, &tracee->modules);
    return modules_init(&tracee->modules, engine, writer, spool, error);
}

void tracee_deinit(struct tracee *tracee)
{
    if (tracee->gdb)
        gdb_live_destroy(tracee->gdb);
    engine_destroy(tracee->engine);
    shadow_destroy(tracee->shadow);
    modules_deinit(&tracee->modules);
}

bool tracee_is_alive(const struct tracee *tracee)
{
    return tracee->engine->state == ENGINE_STOPPED && !tracee->thread_is_ending;
}

struct engine_step tracee_next_step(const struct tracee *tracee)
{
    const struct engine *engine = tracee->engine;
    struct engine_step step = {
        .instruction = engine_decode(engine, engine_pc(engine)),
        .follow_thread = tracee->follows_threads && !engine->held_thread,
    };

    if (step.instruction.kind == INSTRUCTION_SYSTEM_CALL)
        step.role = arch_system_call_role(engine->arch, engine_call_register(engine, SLOT_CALL_NUMBER));
    if (step.role == CALL_SIGRETURN)
        step.resume_at = shadow_resume_address(tracee->shadow);
    return step;
}

static bool deliver_signal(struct tracee *tracee, bool *moved, GError **error)
{
    struct engine *engine = tracee->engine;
    struct registers interrupted = engine->registers;
    enum delivery delivery;

    if (!engine->operations->deliver(engine, &delivery, error))
        return false;
    if (engine->state != ENGINE_STOPPED || delivery == DELIVERY_NO_HANDLER)
        return true;
    *moved = true;
    if (delivery == DELIVERY_AT_HANDLER)
        return modules_note_code(&tracee->modules, shadow_enter_handler(tracee->shadow, &interrupted), true,
                                 error);
    shadow_restart(tracee->shadow, false);
    return true;
}

static bool run_instruction(struct tracee *tracee, bool *moved, GError **error)
{
    struct engine *engine = tracee->engine;
    struct engine_step step = tracee_next_step(tracee);
    struct registers before = engine->registers;
    pid_t thread = engine->thread;

    if (step.role == CALL_EXIT_THREAD) {
        tracee->thread_is_ending = true;
        return true;
    }
    if (!engine->operations->step(engine, &step, error))
        return false;
    if (engine->state != ENGINE_STOPPED || (engine->signal && engine_pc(engine) == before.value[engine->pc] &&
                                            engine_sp(engine) == before.value[engine->sp]))
        return true;
    *moved = true;
    if (engine->thread != thread)
        shadow_restart(tracee->shadow, true);
    else if (step.role == CALL_SIGRETURN)
        shadow_follow_sigreturn(tracee->shadow);
    else
        shadow_follow(tracee->shadow, &step.instruction, &before);
    return step.instruction.kind != INSTRUCTION_SYSTEM_CALL || modules_scan(&tracee->modules, error);
}

bool tracee_advance(struct tracee *tracee, GError **error)
{
    bool moved = false;

    while (!moved && tracee_is_alive(tracee)) {
        if (!interrupt_check(error) || !(tracee->engine->signal ? deliver_signal(tracee, &moved, error)
                                                                : run_instruction(tracee, &moved, error)))
            return false;
    }
    return !moved || modules_note_code(&tracee->modules, engine_pc(tracee->engine), false, error);
}

bool tracee_run(struct tracee *tracee, const uint64_t *addresses, size_t count, GError **error)
{
    struct engine *engine = tracee->engine;

    if (engine->held_thread && !engine->operations->release(engine, error))
        return false;
    tracee->thread_is_ending = false;
    if (engine->state == ENGINE_STOPPED && !engine->operations->run(engine, addresses, count, error))
        return false;
    shadow_restart(tracee->shadow, false);
    return engine->state != ENGINE_STOPPED || modules_scan(&tracee->modules, error);
}

bool tracee_finish_call(struct tracee *tracee, const uint64_t *addresses, size_t count, GError **error)
{
    struct engine *engine = tracee->engine;
    struct registers before = engine->registers;
    g_autofree uint64_t *stops = g_new(uint64_t, count + 1);
    pid_t thread = engine->thread;

    for (size_t i = 0; i < count; i++)
        stops[i] = addresses[i];
    stops[count] = shadow_return_address(tracee->shadow);
    if (!engine->operations->run(engine, stops, count + 1, error))
        return false;
    if (engine->state != ENGINE_STOPPED)
        return true;
    if (engine->thread == thread && engine_pc(engine) == stops[count])
        shadow_follow(tracee->shadow, &(struct instruction){.kind = INSTRUCTION_RETURN}, &before);
    else
        shadow_restart(tracee->shadow, false);
    return modules_scan(&tracee->modules, error);
}

static size_t read_for_gdb(void *engine, uint64_t address, void *into, size_t size)
{
    return engine_read(engine, address, into, size);
}

bool tracee_start_gdb(struct tracee *tracee, GError **error)
{
    struct gdb_live_program program = {
        .arch = tracee->engine->arch,
        .ask_stub = tracee->engine->operations->ask_stub,
        .read_memory = read_for_gdb,
        .data = tracee->engine,
    };

    if (!tracee->gdb)
        tracee->gdb = gdb_live_create(&program, error);
    return tracee->gdb;
}

static void tell_gdb_of_modules(struct tracee *tracee)
{
    const GPtrArray *loaded = tracee->modules.loaded;
    g_autofree struct gdb_module *list = g_new0(struct gdb_module, loaded->len);
    size_t count = 0;

    for (guint i = 0; i < loaded->len; i++) {
        const struct loaded_module *module = loaded->pdata[i];

        if (module->image)
            list[count++] = (struct gdb_module){
                .host_path = module->stored_path,
                .bias = module->bias,
                .debug_path = module->stored_debug_path,
            };
    }
    gdb_live_set_modules(tracee->gdb, list, count);
    tracee->gdb_changes = tracee->modules.changes;
}

bool tracee_ask_gdb(struct tracee *tracee, struct stack *stack, GError **error)
{
    const struct engine *engine = tracee->engine;
    struct gdb_live_stop stop = {.registers = &engine->registers, .pauth_mask = engine->pauth_mask};

    if (!tracee_start_gdb(tracee, error))
        return false;
    if (tracee->gdb_changes != tracee->modules.changes)
        tell_gdb_of_modules(tracee);
    return gdb_live_backtrace(tracee->gdb, &stop, stack, error);
}

bool tracee_adopt_callers(struct tracee *tracee, GError **error)
{
    g_autofree struct stack *backtrace = g_new(struct stack, 1);

    if (!tracee_ask_gdb(tracee, backtrace, error))
        return false;
    shadow_adopt(tracee->shadow, backtrace);
    for (size_t i = 0; i < backtrace->count; i++)
        if (backtrace->frames[i].kind == FRAME_TRAMPOLINE &&
            !modules_note_code(&tracee->modules, backtrace->frames[i].pc, true, error))
            return false;
    return true;
}

char *tracee_describe_end(const struct tracee *tracee)
{
    const struct engine *engine = tracee->engine;

    switch (engine->state) {
    case ENGINE_EXITED:
        return child_describe_status(W_EXITCODE(engine->code, 0));
    case ENGINE_KILLED:
        return child_describe_status(W_EXITCODE(0, engine->code));
    case ENGINE_REPLACED:
        return g_strdup("called exec, which is not followed");
    case ENGINE_BLOCKED:
        return g_strdup_printf("was blocked or ran on for %u s (see --timeout)",
                               engine->options.timeout_seconds);
    default:
        return g_strdup("is still running");
    }
}
