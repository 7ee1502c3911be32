#include "harness/record/startup.h"

uint64_t startup_main_argument(const struct tracee *tracee)
{
    const struct engine *engine = tracee->engine;
    const struct loaded_module *module = modules_find(tracee->modules, engine_pc(engine));
    const struct image_function *function =
        module && module->image ? image_function_at(module->image, engine_pc(engine) - module->bias) : NULL;
    bool is_library_start = function && g_str_has_prefix(function->name, "__libc_start_main");

    return is_library_start && modules_have_code_at(tracee->modules, engine_first_argument(engine))
               ? engine_first_argument(engine)
               : 0;
}

/* A local function may take its arguments in any scratch register. */
bool startup_passes_on(const struct tracee *tracee, uint64_t main_argument)
{
    const struct engine *engine = tracee->engine;

    for (size_t i = 0; i < engine->arch->register_count; i++) {
        const struct arch_register *entry = &engine->arch->registers[i];

        if (entry->role != ROLE_CALLEE_SAVED && entry->role != ROLE_FRAME_POINTER &&
            engine->registers.value[entry->number] == main_argument)
            return true;
    }
    return engine_first_argument(engine) == main_argument;
}
