/* What the modules of a process say about an address or a name. */
#include "harness/record/modules.h"

const struct loaded_module *modules_find(const struct modules *modules, uint64_t address)
{
    for (guint i = 0; i < modules->loaded->len; i++) {
        const struct loaded_module *module = modules->loaded->pdata[i];

        if (module->start <= address && address < module->end)
            return module;
    }
    return NULL;
}

bool modules_have_code_at(const struct modules *modules, uint64_t address)
{
    const struct loaded_module *module = modules_find(modules, address);

    return module && (!module->image || image_has_code_at(module->image, address - module->bias));
}

uint64_t modules_function_start(const struct modules *modules, uint64_t address)
{
    const struct loaded_module *module = modules_find(modules, address);
    const struct image_function *function =
        module && module->image ? image_function_at(module->image, address - module->bias) : NULL;

    return function ? module->bias + function->start : 0;
}

/* C code that is linked into a Go program counts as Go, so its registers go unchecked. */
enum code_kind modules_code_kind_at(const struct modules *modules, uint64_t address)
{
    const struct loaded_module *module = modules_find(modules, address);

    if (!module || !module->image || !module->image->is_go)
        return CODE_ORDINARY;

    const struct image_function *function = image_function_at(module->image, address - module->bias);

    if (function &&
        (g_str_equal(function->name, "runtime.goexit") || g_str_equal(function->name, "runtime.goexit.abi0")))
        return CODE_GO_EXIT;
    return CODE_GO;
}

uint64_t modules_address_of(const struct modules *modules, const char *name)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct image_function));

    for (guint i = 0; i < modules->loaded->len; i++) {
        const struct loaded_module *module = modules->loaded->pdata[i];

        if (module->image)
            image_find_functions(module->image, name, found);
        if (found->len > 0)
            return module->bias + g_array_index(found, struct image_function, 0).start;
    }
    return 0;
}
