#include "harness/commands/reduce/reduced_sample.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/samples/maps/frame_place.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

/* The smallest page of any architecture, and so a boundary that every loader's mappings keep to. */
#define PAGE_MASK (~UINT64_C(0xfff))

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
    };
    reduced->snapshot.ranges[0].bytes = reduced->stack;
    for (size_t i = 0; i < sample->space->modules->len; i++) {
        const struct module_layout *layout = &reduced_sample_module(reduced, i)->layout;

        reduced->extents[i] = *layout->debug_path ? KEEP_DEBUG_FILE
                              : *layout->path     ? KEEP_FILE
                                                  : KEEP_MAPPING;
    }
}

void reduced_sample_deinit(struct reduced_sample *reduced)
{
    json_decref(reduced->metadata);
    g_free(reduced->stack);
    g_free(reduced->extents);
}

const struct module *reduced_sample_module(const struct reduced_sample *reduced, size_t index)
{
    return reduced->sample->space->modules->pdata[index];
}

static struct frame_place place_of_frame(const struct reduced_sample *reduced, size_t index)
{
    const struct frame *frame = &reduced->reference->frames[index];

    return frame_place(reduced->sample->space, frame->pc, frame->kind);
}

bool reduced_sample_passes_through(const struct reduced_sample *reduced, const struct module *module)
{
    for (size_t i = 0; i < reduced->reference->count; i++)
        if (place_of_frame(reduced, i).module == module)
            return true;
    return false;
}

static bool add_mappings(struct capture_writer *writer, const struct module *module, GError **error)
{
    const struct module_layout *layout = &module->layout;

    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct segment *segment = &layout->segments[i];
        uint64_t size = layout->kind == MODULE_ELF ? segment->file_size : segment->size;
        uint64_t start = MAX(segment->address, layout->start),
                 end = MIN(segment->address + size, layout->end);

        if (start >= end)
            continue;
        if (layout->kind == MODULE_ELF) {
            start &= PAGE_MASK;
            end = (end + ~PAGE_MASK) & PAGE_MASK;
        }

        struct perf_mapping mapping = {
            .start = start,
            .size = end - start,
            .file_offset = segment->file_offset + start - segment->address,
            .protection = PROT_READ | (segment->flags & PF_W ? PROT_WRITE : 0) |
                          (segment->flags & PF_X ? PROT_EXEC : 0),
            .path = layout->name,
            .build_id = module_build_id(module),
        };

        if (!capture_writer_add_mapping(writer, &mapping, error))
            return false;
    }
    return true;
}

static bool link_file(struct capture_writer *writer, const char *name, const char *path, GError **error)
{
    g_autofree char *inside = g_canonicalize_filename(name, "/");
    g_autofree char *link = g_build_filename(capture_writer_root(writer), inside, NULL);
    g_autofree char *folder = g_path_get_dirname(link);
    g_autofree char *target = g_canonicalize_filename(path, NULL);

    if (g_mkdir_with_parents(folder, 0700) != 0 || (symlink(target, link) != 0 && errno != EEXIST))
        return fail_errno(error, "cannot make %s", link);
    return true;
}

/* By its bytes: the running kernel's vDSO is a file that has no name to link or to resolve. */
static bool add_file(struct capture_writer *writer, const char *name, const char *path,
                     enum file_placement placement, GError **error)
{
    if (placement == FILES_LINKED)
        return link_file(writer, name, path, error);

    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);

    return file && capture_writer_add_bytes(writer, name, g_mapped_file_get_contents(file),
                                            g_mapped_file_get_length(file), error);
}

static bool add_module(struct capture_writer *writer, const struct module *module, enum module_extent extent,
                       enum file_placement placement, GError **error)
{
    const struct module_layout *layout = &module->layout;
    g_autofree char *debug_name = module_debug_name(module);

    return (extent < KEEP_MAPPING || add_mappings(writer, module, error)) &&
           (extent < KEEP_FILE || add_file(writer, layout->name, layout->path, placement, error)) &&
           (extent < KEEP_DEBUG_FILE || add_file(writer, debug_name, layout->debug_path, placement, error));
}

/* The names of the JIT functions on the stack, and no others. */
static bool add_jit_map(struct capture_writer *writer, const struct reduced_sample *reduced, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autofree char *name = g_strdup_printf("/tmp/perf-%u.map", reduced->sample->pid);

    for (size_t i = 0; i < reduced->reference->count; i++) {
        struct frame_place place = place_of_frame(reduced, i);

        if (place.symbol.name && place.module->layout.kind == MODULE_ANONYMOUS)
            g_string_append_printf(lines, "%" PRIx64 " %" PRIx64 " %s\n", place.symbol.start,
                                   place.symbol.size, place.symbol.name);
    }
    return lines->len == 0 || capture_writer_add_bytes(writer, name, lines->str, lines->len, error);
}

static bool add_answer(struct capture_writer *writer, const struct stored_unwinder *unwinder,
                       const struct stack *answer, GError **error)
{
    return capture_writer_add_unwinder(writer, unwinder, error) &&
           capture_writer_add_answer(writer, unwinder->name, answer, error);
}

/*
 * An unwinder that was not asked about this sample is left out, since one that judges nothing fails a check.
 */
static bool add_answers(struct capture_writer *writer, const struct reduced_sample *reduced, GError **error)
{
    const json_t *stored = json_object_get(input_metadata(reduced->input), "unwinders");
    size_t index;
    json_t *entry;

    json_array_foreach (stored, index, entry) {
        struct stored_unwinder unwinder = {json_member_text(entry, "name"),
                                           json_member_text(entry, "version"),
                                           json_member_text(entry, "api")};
        const struct stack *answer = input_stored_answer(reduced->input, unwinder.name);

        if (answer->status != STACK_UNASKED && !add_answer(writer, &unwinder, answer, error))
            return false;
    }
    return !reduced->stored_reference.name ||
           add_answer(writer, &reduced->stored_reference, reduced->reference, error);
}

static bool add_contents(struct capture_writer *writer, const struct reduced_sample *reduced,
                         enum file_placement placement, GError **error)
{
    json_object_update_missing(capture_writer_metadata(writer), reduced->metadata);
    for (size_t i = 0; i < reduced->sample->space->modules->len; i++)
        if (!add_module(writer, reduced_sample_module(reduced, i), reduced->extents[i], placement, error))
            return false;
    return add_jit_map(writer, reduced, error) &&
           capture_writer_add_sample(writer, reduced->sample->tid, &reduced->snapshot,
                                     input_truth(reduced->input), error) &&
           add_answers(writer, reduced, error);
}

bool reduced_sample_write(const struct reduced_sample *reduced, const char *path,
                          enum file_placement placement, GError **error)
{
    const struct sample *sample = reduced->sample;
    struct perf_writer_options options = {
        .arch = sample->arch,
        .pid = sample->pid,
        .command = sample->command,
        .stack_size = MIN(sample->requested_stack_size, perf_writer_max_stack_size(sample->arch)),
        .omitted_registers = ~sample->snapshot.registers.known,
        .with_extras = sample->snapshot.extra_count > 0,
    };
    struct capture_writer *writer = capture_writer_create(path, &options, error);
    bool is_written =
        writer && add_contents(writer, reduced, placement, error) && capture_writer_finish(writer, error);

    capture_writer_destroy(writer);
    return is_written;
}
