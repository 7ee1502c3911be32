#include "harness/record/start.h"

#include "harness/record/startup.h"
#include "harness/system/message.h"

/* How far the start is sought by stepping, before the program runs free and GDB supplies the callers. */
#define STEPS_TO_LIBRARY_START 40
#define STEPS_TO_MAIN 200000
#define STEPS_TO_FUNCTION 20000
#define STEPS_ONCE_DISTANT 2000

/* Dynamic linkers call this empty function after each change to their list of libraries. */
#define LIBRARY_EVENT "_dl_debug_state"

void start_init(struct start *start, const char *text, const struct program *program)
{
    const char *plus = text ? strrchr(text, '+') : NULL;

    *start = (struct start){
        .text = text,
        .is_default = !text,
        .addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
    };
    if (!text && image_has_function(program->image, "main"))
        start->text = "main";
    if (plus && plus != text && g_ascii_isdigit(plus[1])) {
        char *end;

        start->offset = g_ascii_strtoull(plus + 1, &end, g_ascii_strncasecmp(plus, "+0x", 3) == 0 ? 16 : 10);
        if (*end == '\0')
            start->module = g_strndup(text, plus - text);
    }
}

void start_deinit(struct start *start)
{
    if (start->addresses)
        g_array_unref(start->addresses);
    g_free(start->module);
}

static bool is_start(const struct start *start, uint64_t address)
{
    for (guint i = 0; i < start->addresses->len; i++)
        if (g_array_index(start->addresses, uint64_t, i) == address)
            return true;
    return false;
}

static void add_address(struct start *start, uint64_t address)
{
    if (!is_start(start, address))
        g_array_append_val(start->addresses, address);
    start->was_ever_found = true;
}

/* By its path, its file's name, or that name without the numbers that follow it, as in libz.so.1. */
static bool module_has_name(const struct loaded_module *module, const char *name)
{
    g_autofree char *file = g_path_get_basename(module->name);
    g_autofree char *resolved = strchr(name, '/') ? realpath(name, NULL) : NULL;
    size_t length = strlen(name);

    return g_strcmp0(resolved, module->name) == 0 ||
           (strncmp(file, name, length) == 0 &&
            (file[length] == '\0' || (file[length] == '.' && g_ascii_isdigit(file[length + 1]))));
}

static void look_in_module(struct start *start, const struct engine *engine,
                           const struct loaded_module *module)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct image_function));

    if (!start->module)
        image_find_functions(module->image, start->text, found);
    else if (module_has_name(module, start->module) && image_has_code_at(module->image, start->offset))
        add_address(start, module->bias + start->offset);
    for (guint i = 0; i < found->len; i++) {
        const struct image_function *function = &g_array_index(found, struct image_function, i);

        start->is_resolver |= function->is_resolver;
        if (function->is_resolver)
            continue;
        add_address(start, module->bias + function->start);
        if (engine->execution->local_entry_offset)
            add_address(start, module->bias + function->start +
                                   engine->execution->local_entry_offset(function->other));
    }
}

/* The executable's own function hides those of the libraries, and the dynamic linker's come last. */
static void look_up(struct start *start, const struct tracee *tracee)
{
    const struct modules *modules = tracee->modules;
    const struct loaded_module *executable = modules_find(modules, tracee->engine->entry);
    const struct loaded_module *linker = modules_find(modules, tracee->engine->interpreter_base);

    if (start->changes == modules->changes)
        return;
    start->changes = modules->changes;
    g_array_set_size(start->addresses, 0);
    if (!start->text)
        add_address(start, tracee->engine->entry);
    else if (executable && executable->image)
        look_in_module(start, tracee->engine, executable);
    if (start->addresses->len > 0 || start->is_default)
        return;
    for (guint i = 0; i < modules->loaded->len; i++) {
        const struct loaded_module *module = modules->loaded->pdata[i];

        if (module->image && module != executable && module != linker)
            look_in_module(start, tracee->engine, module);
    }
    if (linker && linker->image && start->addresses->len == 0 && !start->is_resolver &&
        (start->module || start->is_past_entry))
        look_in_module(start, tracee->engine, linker);
}

static bool is_at_start(struct start *start, const struct tracee *tracee)
{
    look_up(start, tracee);
    return is_start(start, engine_pc(tracee->engine));
}

/* Stops at the start, or at `also` unless that is 0. */
static bool run_free(struct start *start, struct tracee *tracee, uint64_t also, GError **error)
{
    const struct engine *engine = tracee->engine;
    const struct loaded_module *executable = modules_find(tracee->modules, engine->entry);

    while (engine->state == ENGINE_STOPPED && !is_at_start(start, tracee) && engine_pc(engine) != also) {
        g_autoptr(GArray) stops = g_array_copy(start->addresses);
        bool is_settled =
            stops->len > 0 && modules_find(tracee->modules, g_array_index(stops, uint64_t, 0)) == executable;
        uint64_t event = is_settled ? 0 : modules_address_of(tracee->modules, LIBRARY_EVENT);

        if (event && engine_pc(engine) == event) {
            if (!tracee_advance(tracee, error))
                return false;
            continue;
        }
        if (event)
            g_array_append_val(stops, event);
        if (also && !is_start(start, also))
            g_array_append_val(stops, also);
        if (!tracee_run(tracee, (const uint64_t *)stops->data, stops->len, error))
            return false;
    }
    if (engine->state != ENGINE_STOPPED || (also && engine_pc(engine) == also))
        return true;
    start->used_gdb = true;
    return tracee_adopt_callers(tracee, error);
}

bool start_run_to_entry(struct start *start, struct tracee *tracee, GError **error)
{
    if (!run_free(start, tracee, tracee->engine->entry, error))
        return false;
    if (engine_pc(tracee->engine) != tracee->engine->entry)
        return true;
    start->is_past_entry = true;
    start->changes = 0;
    return engine_report(tracee->engine, (struct event){.kind = EVENT_THREAD_START}, error);
}

bool start_watch(struct start *start, struct tracee *tracee, bool *is_there, GError **error)
{
    struct engine *engine = tracee->engine;

    if (!start->is_past_entry && engine_pc(engine) == engine->entry) {
        start->is_past_entry = true;
        start->changes = 0;
        if (!engine_report(engine, (struct event){.kind = EVENT_THREAD_START}, error))
            return false;
    }

    bool has_changed = start->changes != tracee->modules->changes;

    *is_there = is_at_start(start, tracee);
    for (guint i = 0; has_changed && i < start->addresses->len; i++)
        if (!engine->operations->add_stop(engine, g_array_index(start->addresses, uint64_t, i), error))
            return false;
    return start->is_past_entry || engine->operations->add_stop(engine, engine->entry, error);
}

/* A held thread cannot wake the current one. */
static bool may_wait_for_held_thread(const struct tracee *tracee)
{
    if (!tracee->engine->held_thread)
        return false;

    struct engine_step step = engine_next_step(tracee->engine);

    return step.instruction.kind == INSTRUCTION_SYSTEM_CALL && step.role != CALL_NEVER_WAITS;
}

/* If the start lies within the call after all, as in a constructor, it takes GDB to find its callers. */
static bool skip_call(struct start *start, struct tracee *tracee, GError **error)
{
    if (!tracee_finish_call(tracee, (const uint64_t *)start->addresses->data, start->addresses->len, error))
        return false;
    if (!tracee_is_alive(tracee) || !is_at_start(start, tracee))
        return true;
    start->used_gdb = true;
    return tracee_adopt_callers(tracee, error);
}

/* Steps until the C library hands control to the function that calls main. */
static bool pass_startup(struct start *start, struct tracee *tracee, GError **error)
{
    uint64_t main_argument = 0;
    size_t depth = 0;

    for (unsigned steps = 0; tracee_is_alive(tracee) && !is_at_start(start, tracee); steps++) {
        bool has_entered = shadow_depth(tracee->shadow) > depth;

        depth = shadow_depth(tracee->shadow);
        if (has_entered && depth == 1)
            main_argument = startup_main_argument(tracee);
        if (main_argument ? depth == 0 : steps > STEPS_TO_LIBRARY_START)
            break;
        if (has_entered && depth == 2 && main_argument) {
            if (startup_passes_on(tracee, main_argument))
                break;
            if (!skip_call(start, tracee, error))
                return false;
        } else if (!tracee_advance(tracee, error)) {
            return false;
        }
    }
    return true;
}

static bool step_towards(struct start *start, struct tracee *tracee, GError **error)
{
    const struct engine *engine = tracee->engine;
    const struct loaded_module *executable = modules_find(tracee->modules, engine->entry);
    bool has_main = !start->was_reached && executable && image_has_function(executable->image, "main");
    uint64_t main_function = has_main ? modules_address_of(tracee->modules, "main") : 0;
    uint64_t left = has_main ? STEPS_TO_MAIN : start->used_gdb ? STEPS_ONCE_DISTANT : STEPS_TO_FUNCTION;

    for (; left > 0 && tracee_is_alive(tracee) && !is_at_start(start, tracee); left--) {
        if (main_function && modules_function_start(tracee->modules, engine_pc(engine)) == main_function)
            left = MIN(left, STEPS_TO_FUNCTION);
        if (may_wait_for_held_thread(tracee))
            break;
        if (!tracee_advance(tracee, error))
            return false;
        if (progress_due())
            progress_show("stepping towards %s", start->text);
    }
    return true;
}

bool start_reach(struct start *start, struct tracee *tracee, GError **error)
{
    struct engine *engine = tracee->engine;

    if (!start->was_reached && !engine->options.program->image->interpreter) {
        engine->expects_no_signal = true;
        if (!pass_startup(start, tracee, error))
            return false;
        engine->expects_no_signal = false;
    }
    /* While one thread is stepped, another one could pass the start unseen. */
    engine->follows_threads = !start->is_default;
    if ((start->is_default || !engine->live->has_other_threads(engine)) &&
        !step_towards(start, tracee, error))
        return false;
    engine->follows_threads = false;
    if (engine->state == ENGINE_STOPPED && (tracee->thread_is_ending || !is_at_start(start, tracee))) {
        if (progress_due())
            progress_show("running to %s", start->text);
        if (!run_free(start, tracee, 0, error))
            return false;
    }
    if (engine->state != ENGINE_STOPPED)
        return true;
    start->was_reached = true;
    return !engine->held_thread || engine->live->release(engine, error);
}

bool start_explain_miss(const struct start *start, const struct tracee *tracee, GError **error)
{
    const char *program = tracee->engine->options.program->argv[0];
    g_autofree char *end = tracee_describe_end(tracee);

    if (start->was_ever_found || !start->is_past_entry)
        return fail(error, "%s %s before it reached %s", program, end,
                    start->text ? start->text : "its entry point");
    if (start->is_resolver)
        return fail(error,
                    "%s is chosen at run time (it is an IFUNC); give --from the name or the "
                    "MODULE+OFFSET of an implementation",
                    start->text);
    if (start->module)
        return fail(error,
                    "--from %s was never reached: %s loaded no module %s with code at that offset, and %s",
                    start->text, program, start->module, end);
    return fail(error,
                "--from %s was never reached: neither %s nor its libraries have such a function, and it %s",
                start->text, program, end);
}
