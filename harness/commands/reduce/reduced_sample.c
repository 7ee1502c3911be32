#include "harness/commands/reduce/reduced_sample.h"

#include "harness/samples/maps/frame_place.h"

enum module_extent module_whole_extent(const struct module *module)
{
    return *module->layout.debug_path ? KEEP_DEBUG_FILE : *module->layout.path ? KEEP_FILE : KEEP_MAPPING;
}

void reduced_sample_init(struct reduced_sample *reduced, const struct input *input,
                         const struct sample *sample, const struct stack *reference)
{
    const struct memory_range *stack = &sample->snapshot.ranges[0];

    *reduced = (struct reduced_sample){
        .input = input,
        .sample = sample,
        .reference = reference,
        .metadata = json_object(),
        .snapshot = sample->snapshot,
        .stack = memcpy(g_malloc(stack->size + 1), stack->bytes, stack->size),
        .extents = g_new(enum module_extent, sample->space->modules->len),
        .earlier = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
    };
    reduced->snapshot.ranges[0].bytes = reduced->stack;
    for (size_t i = 0; i < sample->space->modules->len; i++)
        reduced->extents[i] = module_whole_extent(reduced_sample_module(reduced, i));
}

void reduced_sample_deinit(struct reduced_sample *reduced)
{
    json_decref(reduced->metadata);
    g_free(reduced->stack);
    g_free(reduced->extents);
    g_array_unref(reduced->earlier);
}

const struct module *reduced_sample_module(const struct reduced_sample *reduced, size_t index)
{
    return reduced->sample->space->modules->pdata[index];
}

bool stack_passes_through(const struct stack *stack, const struct sample *sample, const struct module *module)
{
    for (size_t i = 0; i < stack->count; i++)
        if (frame_place(sample->space, stack->frames[i].pc, stack->frames[i].kind).module == module)
            return true;
    return false;
}
