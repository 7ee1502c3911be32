#include "harness/record/tracee.h"

#include <sys/wait.h>

#include "harness/system/interrupt.h"
#include "harness/system/message.h"

static size_t read_memory(void *tracee, uint64_t address, void *into, size_t size)
{
    return engine_read(((struct tracee *)tracee)->engine, address, into, size);
}

static uint64_t function_start(void *tracee, uint64_t address)
{
    return modules_function_start(&((struct tracee *)tracee)->modules, address);
}

static bool has_code_at(void *tracee, uint64_t address)
{
    return modules_have_code_at(&((struct tracee *)tracee)->modules, address);
}

static uint64_t module_at(void *tracee, uint64_t address)
{
    const struct loaded_module *module = modules_find(&((struct tracee *)tracee)->modules, address);

    return module ? module->serial : 0;
}

static bool take_event(void *data, const struct event *event, GError **error)
{
    struct tracee *tracee = data;

    if (event->kind == EVENT_MAPPINGS)
        return modules_scan(&tracee->modules, error);
    tracee->thread_is_ending = event->kind == EVENT_THREAD_EXIT;
    if (tracee->thread_is_ending)
        return true;
    tracee->has_moved = true;
    tracee->shadow = shadows_take_event(tracee->shadows, event);
    return event->kind != EVENT_SIGNAL ||
           modules_note_code(&tracee->modules, shadow_return_address(tracee->shadow), true, error);
}

static uint64_t resume_address(void *tracee)
{
    return shadow_resume_address(((struct tracee *)tracee)->shadow);
}

bool tracee_init(struct tracee *tracee, struct engine *engine, struct capture_writer *writer,
                 struct spool *spool, GError **error)
{
    struct process_view view = {engine->arch, read_memory, function_start, has_code_at, module_at, tracee};

    *tracee = (struct tracee){.engine = engine, .shadows = shadows_create(&view)};
    engine->listener = (struct event_listener){take_event, resume_address, tracee};
    engine_find_stack_end(engine);
    return modules_init(&tracee->modules, engine, writer, spool, error) &&
           engine_report(engine, (struct event){.kind = EVENT_THREAD_START}, error);
}

void tracee_deinit(struct tracee *tracee)
{
    if (tracee->gdb)
        gdb_live_destroy(tracee->gdb);
    engine_destroy(tracee->engine);
    shadows_destroy(tracee->shadows);
    modules_deinit(&tracee->modules);
}

bool tracee_is_alive(const struct tracee *tracee)
{
    return tracee->engine->state == ENGINE_STOPPED && !tracee->thread_is_ending;
}

bool tracee_advance(struct tracee *tracee, GError **error)
{
    for (tracee->has_moved = false; !tracee->has_moved && tracee_is_alive(tracee);)
        if (!interrupt_check(error) || !tracee->engine->operations->advance(tracee->engine, error))
            return false;
    return !tracee->has_moved || modules_note_code(&tracee->modules, engine_pc(tracee->engine), false, error);
}

bool tracee_require_live_control(const struct tracee *tracee, const char *purpose, GError **error)
{
    return tracee->engine->live ||
           fail(error, "this engine cannot stop the program, which %s needs", purpose);
}

/* Says what has happened while the program ran free. */
static bool report_run(struct engine *engine, struct event event, GError **error)
{
    return engine->state != ENGINE_STOPPED ||
           (engine_report(engine, event, error) &&
            engine_report(engine, (struct event){.kind = EVENT_MAPPINGS}, error));
}

static bool is_among(uint64_t address, const uint64_t *addresses, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (addresses[i] == address)
            return true;
    return false;
}

static bool follow_to(struct tracee *tracee, const uint64_t *addresses, size_t count, GError **error)
{
    do {
        tracee->thread_is_ending = false;
        if (!tracee_advance(tracee, error))
            return false;
    } while (tracee->engine->state == ENGINE_STOPPED &&
             !is_among(engine_pc(tracee->engine), addresses, count));
    return true;
}

bool tracee_run(struct tracee *tracee, const uint64_t *addresses, size_t count, GError **error)
{
    struct engine *engine = tracee->engine;

    if (!engine->live)
        return follow_to(tracee, addresses, count, error);
    if (engine->held_thread && !engine->live->release(engine, error))
        return false;
    tracee->thread_is_ending = false;
    if (engine->state == ENGINE_STOPPED && !engine->live->run(engine, addresses, count, error))
        return false;
    return report_run(engine, (struct event){.kind = EVENT_GAP}, error);
}

bool tracee_finish_call(struct tracee *tracee, const uint64_t *addresses, size_t count, GError **error)
{
    struct engine *engine = tracee->engine;
    struct registers before = engine->registers;
    struct event as_return = {EVENT_INSTRUCTION, .before = &before, .instruction.kind = INSTRUCTION_RETURN};
    g_autofree uint64_t *stops = g_new(uint64_t, count + 1);
    pid_t thread = engine->thread;

    for (size_t i = 0; i < count; i++)
        stops[i] = addresses[i];
    stops[count] = shadow_return_address(tracee->shadow);
    if (!engine->live->run(engine, stops, count + 1, error))
        return false;

    bool has_returned = engine->thread == thread && engine_pc(engine) == stops[count];

    return report_run(engine, has_returned ? as_return : (struct event){.kind = EVENT_GAP}, error);
}

static size_t read_for_gdb(void *engine, uint64_t address, void *into, size_t size)
{
    return engine_read(engine, address, into, size);
}

bool tracee_start_gdb(struct tracee *tracee, GError **error)
{
    if (!tracee_require_live_control(tracee, "GDB", error))
        return false;

    struct gdb_live_program program = {
        .arch = tracee->engine->arch,
        .ask_stub = tracee->engine->live->ask_stub,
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
