#include "harness/samples/maps/address_space.h"

#include "harness/samples/maps/placement.h"

/* Where return addresses are signed, Linux gives a process between 36 and 52 bits of address. */
#define LEAST_ADDRESS_BITS ((UINT64_C(1) << 36) - 1)
#define MOST_ADDRESS_BITS ((UINT64_C(1) << 52) - 1)

void address_space_init(struct address_space *space, uint64_t id)
{
    *space = (struct address_space){
        .id = id,
        .modules = g_ptr_array_new_with_free_func(g_free),
        .modules_by_address = g_ptr_array_new(),
    };
}

void address_space_deinit(struct address_space *space)
{
    g_ptr_array_unref(space->modules_by_address);
    g_ptr_array_unref(space->modules);
}

size_t address_space_rank(const GPtrArray *modules, uint64_t address)
{
    size_t low = 0, high = modules->len;

    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct module *module = modules->pdata[middle];

        if (module->layout.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct module *module_holding(const GPtrArray *modules, uint64_t address)
{
    size_t rank = address_space_rank(modules, address);
    struct module *module = rank < modules->len ? modules->pdata[rank] : NULL;

    return module && module->layout.start <= address ? module : NULL;
}

const struct module *address_space_find(const struct address_space *space, uint64_t address)
{
    const struct module *module = module_holding(space->modules_by_address, address);

    if (module)
        module->file->was_needed = true;
    return module;
}

uint64_t address_space_unused_bits(const struct address_space *space, uint64_t stack_pointer)
{
    const GPtrArray *modules = space->modules_by_address;
    const struct module *highest = modules->len ? modules->pdata[modules->len - 1] : NULL;
    uint64_t used = LEAST_ADDRESS_BITS | stack_pointer | (highest ? highest->layout.end - 1 : 0);

    return ~(UINT64_MAX >> __builtin_clzll(used & MOST_ADDRESS_BITS));
}

bool address_space_is_vacant(const struct address_space *space, uint64_t start, uint64_t end)
{
    const GPtrArray *modules = space->modules_by_address;
    size_t rank = address_space_rank(modules, start);

    return rank == modules->len || ((const struct module *)modules->pdata[rank])->layout.start >= end;
}

bool address_space_extend(struct address_space *space, GPtrArray *placed)
{
    bool has_room = true;

    for (size_t i = 0; i < placed->len; i++) {
        const struct module *module = placed->pdata[i];

        has_room &= address_space_is_vacant(space, module->layout.start, module->layout.end);
    }
    for (size_t i = 0; has_room && i < placed->len; i++) {
        struct module *module = placed->pdata[i];

        g_ptr_array_add(space->modules, module);
        g_ptr_array_insert(space->modules_by_address,
                           address_space_rank(space->modules_by_address, module->layout.start), module);
    }
    g_ptr_array_set_free_func(placed, has_room ? NULL : g_free);
    g_ptr_array_unref(placed);
    return has_room;
}

static bool is_same(const struct module *one, const struct module *other)
{
    const struct module_layout *first = &one->layout, *second = &other->layout;

    if (one->file != other->file || one->offset_bias != other->offset_bias || first->kind != second->kind ||
        first->bias != second->bias || first->start != second->start || first->end != second->end ||
        first->segment_count != second->segment_count)
        return false;
    for (size_t i = 0; i < first->segment_count; i++)
        if (first->segments[i].address != second->segments[i].address ||
            first->segments[i].size != second->segments[i].size)
            return false;
    return true;
}

static bool is_among(const GPtrArray *modules, const struct module *module)
{
    const struct module *found = module_holding(modules, module->layout.start);

    return found && is_same(found, module);
}

void address_space_update(struct address_space *space, GPtrArray *placed)
{
    g_autoptr(GPtrArray) gone = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = space->modules->len; i > 0; i--)
        if (!is_among(placed, space->modules->pdata[i - 1]))
            g_ptr_array_add(gone, g_ptr_array_steal_index(space->modules, i - 1));
    if (gone->len)
        space->generation++;
    for (size_t i = 0; i < placed->len; i++) {
        struct module *module = placed->pdata[i];

        if (is_among(space->modules_by_address, module)) {
            placed->pdata[i] = module_holding(space->modules_by_address, module->layout.start);
            g_free(module);
        } else {
            g_ptr_array_add(space->modules, module);
        }
    }
    g_ptr_array_unref(space->modules_by_address);
    space->modules_by_address = placed;
}
