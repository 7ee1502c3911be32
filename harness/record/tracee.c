#include "harness/record/tracee.h"

#include <sys/wait.h>

#include "harness/system/interrupt.h"
#include "harness/system/message.h"

#define KNOWN_FUNCTIONS 65536

/* Each jump of the program asks for the functions at its two ends. */
struct known_function {
    uint64_t address, start;
    uint64_t changes; /* of the modules */
};

static size_t read_memory(void *tracee, uint64_t address, void *into, size_t size)
{
    return engine_read(((struct tracee *)tracee)->engine, address, into, size);
}

static uint64_t function_start(void *data, uint64_t address)
{
    struct tracee *tracee = data;
    struct known_function *known = &tracee->known_functions[address % KNOWN_FUNCTIONS];

    if (known->address != address || known->changes != tracee->modules->changes)
        *known = (struct known_function){address, modules_function_start(tracee->modules, address),
                                         tracee->modules->changes};
    return known->start;
}

static bool has_code_at(void *tracee, uint64_t address)
{
    return modules_have_code_at(((struct tracee *)tracee)->modules, address);
}

static enum code_kind code_kind_at(void *tracee, uint64_t address)
{
    return modules_code_kind_at(((struct tracee *)tracee)->modules, address);
}

static uint64_t module_at(void *tracee, uint64_t address)
{
    const struct loaded_module *module = modules_find(((struct tracee *)tracee)->modules, address);

    return module ? module->serial : 0;
}

/* It becomes the current one, and has the number of its first thread. */
static void add_process(struct tracee *tracee, pid_t process)
{
    tracee->process = process;
    tracee->modules = modules_create(&tracee->store, ++tracee->last_number);
    g_hash_table_insert(tracee->processes, GINT_TO_POINTER(process), tracee->modules);
    g_hash_table_insert(tracee->threads, GINT_TO_POINTER(process), GUINT_TO_POINTER(tracee->last_number));
}

static bool enter_process(struct tracee *tracee, const struct event *event, GError **error)
{
    if (event->kind == EVENT_FORK) {
        const struct modules *parent =
            g_hash_table_lookup(tracee->processes, GINT_TO_POINTER(event->parent_process));

        add_process(tracee, (pid_t)event->process);
        return modules_inherit(tracee->modules, parent, error);
    }
    if (tracee->process != (pid_t)event->process) {
        tracee->process = (pid_t)event->process;
        tracee->modules = g_hash_table_lookup(tracee->processes, GINT_TO_POINTER(event->process));
    }
    return true;
}

/* These come by the clock, and so the more often the slower a program is sampled. Go preempts with SIGURG. */
static void note_signal(struct tracee *tracee)
{
    uint64_t number = (uint32_t)engine_first_argument(tracee->engine);

    if (number != SIGALRM && number != SIGVTALRM && number != SIGPROF && number != SIGURG)
        return;
    if (tracee->timed_signals >> number & 1)
        shadow_mark_handler(tracee->shadow);
    tracee->timed_signals |= UINT64_C(1) << number;
}

static bool take_event(void *data, const struct event *event, GError **error)
{
    struct tracee *tracee = data;

    if (!enter_process(tracee, event, error))
        return false;
    if (event->kind == EVENT_MAPPINGS)
        return modules_scan(tracee->modules, error);
    tracee->thread_is_ending = event->kind == EVENT_THREAD_EXIT;
    if (tracee->thread_is_ending)
        return true;
    /* The kernel may give the number of a thread that has ended to a new one. */
    if (event->kind == EVENT_THREAD_START && event->thread != event->process)
        g_hash_table_remove(tracee->threads, GUINT_TO_POINTER(event->thread));
    tracee->has_moved = true;
    tracee->is_paused = event->kind == EVENT_PAUSE;
    tracee->shadow = shadows_take_event(tracee->shadows, event);
    if (event->kind != EVENT_SIGNAL)
        return true;
    note_signal(tracee);
    return modules_note_code(tracee->modules, shadow_return_address(tracee->shadow), true, error);
}

static uint64_t resume_address(void *tracee)
{
    return shadow_resume_address(((struct tracee *)tracee)->shadow);
}

bool tracee_init(struct tracee *tracee, struct engine *engine, struct capture_writer *writer,
                 struct spool *spool, GError **error)
{
    struct process_view view = {engine->arch, read_memory, function_start, has_code_at,
                                module_at,    tracee,      code_kind_at};

    *tracee = (struct tracee){
        .engine = engine,
        .processes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)modules_destroy),
        .threads = g_hash_table_new(NULL, NULL),
        .last_number = RECORDED_PID - 1,
        .known_functions = g_new0(struct known_function, KNOWN_FUNCTIONS),
        .shadows = shadows_create(&view),
    };
    engine->listener = (struct event_listener){take_event, resume_address, tracee};
    engine_find_stack_end(engine);
    module_store_init(&tracee->store, engine, writer, spool);
    add_process(tracee, engine->process);
    return modules_begin(tracee->modules, error) &&
           engine_report(engine, (struct event){.kind = EVENT_THREAD_START}, error);
}

void tracee_deinit(struct tracee *tracee)
{
    if (tracee->gdb)
        gdb_live_destroy(tracee->gdb);
    engine_destroy(tracee->engine);
    shadows_destroy(tracee->shadows);
    g_clear_pointer(&tracee->processes, g_hash_table_unref);
    g_clear_pointer(&tracee->threads, g_hash_table_unref);
    g_free(tracee->known_functions);
    module_store_deinit(&tracee->store);
}

uint32_t tracee_recorded_tid(struct tracee *tracee)
{
    gpointer thread = GINT_TO_POINTER(tracee->engine->thread);

    if (!g_hash_table_contains(tracee->threads, thread))
        g_hash_table_insert(tracee->threads, thread, GUINT_TO_POINTER(++tracee->last_number));
    return GPOINTER_TO_UINT(g_hash_table_lookup(tracee->threads, thread));
}

bool tracee_follow(struct tracee *tracee, GError **error)
{
    tracee->is_paused = false;
    return interrupt_check(error) && tracee->engine->operations->advance(tracee->engine, error);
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
    return !tracee->has_moved || modules_note_code(tracee->modules, engine_pc(tracee->engine), false, error);
}

/* Says what has happened while the program ran free. */
static bool report_run(struct engine *engine, struct event event, GError **error)
{
    return engine->state != ENGINE_STOPPED ||
           (engine_report(engine, event, error) &&
            engine_report(engine, (struct event){.kind = EVENT_MAPPINGS}, error));
}

bool tracee_run(struct tracee *tracee, const uint64_t *addresses, size_t count, GError **error)
{
    struct engine *engine = tracee->engine;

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
    struct gdb_live_program program = {
        .arch = tracee->engine->arch,
        .ask_stub = tracee->engine->live ? tracee->engine->live->ask_stub : NULL,
        .read_memory = read_for_gdb,
        .data = tracee->engine,
    };

    if (!tracee->gdb)
        tracee->gdb = gdb_live_create(&program, error);
    return tracee->gdb;
}

static void tell_gdb_of_modules(struct tracee *tracee)
{
    const GPtrArray *loaded = tracee->modules->loaded;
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
    tracee->gdb_changes = tracee->modules->changes;
}

bool tracee_ask_gdb(struct tracee *tracee, struct stack *stack, GError **error)
{
    const struct engine *engine = tracee->engine;
    struct gdb_live_stop stop = {
        .registers = &engine->registers, .pauth_mask = engine->pauth_mask, .mode = engine->mode};

    if (!tracee_start_gdb(tracee, error))
        return false;
    if (tracee->gdb_changes != tracee->modules->changes)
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
            !modules_note_code(tracee->modules, backtrace->frames[i].pc, true, error))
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
