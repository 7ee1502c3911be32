#include "harness/commands/reduce/reduced_capture.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/samples/maps/frame_place.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

/* The smallest page of any architecture, and so a boundary that every loader's mappings keep to. */
#define PAGE_MASK (~UINT64_C(0xfff))

struct writing {
    const struct reduced_sample *reduced;
    struct capture_writer *writer;
    enum file_placement placement;
    GArray *mapped; /* of struct mapped_module */
};

struct mapped_module {
    uint32_t pid;
    uint64_t start, end;
    const char *name; /* interned */
};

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

/* Mapping a module again would flush the unwinder's caches, and the fault with them. */
static bool is_newly_mapped(struct writing *writing, uint32_t pid, const struct module_layout *layout)
{
    struct mapped_module module = {pid, layout->start, layout->end, g_intern_string(layout->name)};

    for (guint i = writing->mapped->len; i-- > 0;) {
        const struct mapped_module *other = &g_array_index(writing->mapped, struct mapped_module, i);

        if (other->pid != pid || other->end <= module.start || other->start >= module.end)
            continue;
        if (other->name == module.name && other->start == module.start && other->end == module.end)
            return false;
        g_array_remove_index(writing->mapped, i);
    }
    g_array_append_val(writing->mapped, module);
    return true;
}

static bool add_module(struct writing *writing, uint32_t pid, const struct module *module,
                       enum module_extent extent, GError **error)
{
    struct capture_writer *writer = writing->writer;
    const struct module_layout *layout = &module->layout;
    g_autofree char *debug_name = module_debug_name(module);

    return (extent < KEEP_MAPPING || !is_newly_mapped(writing, pid, layout) ||
            add_mappings(writer, module, error)) &&
           (extent < KEEP_FILE || add_file(writer, layout->name, layout->path, writing->placement, error)) &&
           (extent < KEEP_DEBUG_FILE ||
            add_file(writer, debug_name, layout->debug_path, writing->placement, error));
}

/* The names of the JIT functions on the stack, and no others. */
static bool add_jit_map(struct capture_writer *writer, const struct reduced_sample *reduced, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autofree char *name = g_strdup_printf("/tmp/perf-%u.map", reduced->sample->pid);

    for (size_t i = 0; i < reduced->reference->count; i++) {
        const struct frame *frame = &reduced->reference->frames[i];
        struct frame_place place = frame_place(reduced->sample->space, frame->pc, frame->kind);

        if (place.symbol.name && place.module->layout.kind == MODULE_ANONYMOUS)
            g_string_append_printf(lines, "%" PRIx64 " %" PRIx64 " %s\n", place.symbol.start,
                                   place.symbol.size, place.symbol.name);
    }
    return lines->len == 0 || capture_writer_add_bytes(writer, name, lines->str, lines->len, error);
}

static bool has_unwinder(struct capture_writer *writer, const char *name)
{
    size_t index;
    json_t *entry;

    json_array_foreach (json_object_get(capture_writer_metadata(writer), "unwinders"), index, entry)
        if (strcmp(json_member_text(entry, "name"), name) == 0)
            return true;
    return false;
}

static bool add_answer(struct capture_writer *writer, const struct stored_unwinder *unwinder,
                       const struct stack *answer, GError **error)
{
    return (has_unwinder(writer, unwinder->name) || capture_writer_add_unwinder(writer, unwinder, error)) &&
           capture_writer_add_answer(writer, unwinder->name, answer, error);
}

/*
 * An unwinder that was asked about none of the samples is left out, since one that judges nothing fails a
 * check.
 */
static bool add_stored_answers(struct capture_writer *writer, const struct input *input, GError **error)
{
    size_t index;
    json_t *entry;

    json_array_foreach (json_object_get(input_metadata(input), "unwinders"), index, entry) {
        struct stored_unwinder unwinder = {json_member_text(entry, "name"),
                                           json_member_text(entry, "version"),
                                           json_member_text(entry, "api")};
        const struct stack *answer = input_stored_answer(input, unwinder.name);

        if (answer->status != STACK_UNASKED && !add_answer(writer, &unwinder, answer, error))
            return false;
    }
    return true;
}

/* An earlier sample keeps what its own stack needs, or it could seem to show a fault of its own. */
static enum module_extent earlier_extent(const struct reduced_sample *reduced, const struct sample *sample,
                                         const struct stack *truth, const struct module *module)
{
    if (!truth || truth->status != STACK_ANSWERED || stack_passes_through(truth, sample, module))
        return module_whole_extent(module);
    for (size_t i = 0; i < reduced->sample->space->modules->len; i++) {
        const struct module_layout *layout = &reduced_sample_module(reduced, i)->layout;

        if (layout->start == module->layout.start && strcmp(layout->name, module->layout.name) == 0)
            return reduced->extents[i];
    }
    return KEEP_MAPPING;
}

static bool add_earlier_sample(struct writing *writing, const struct input *input,
                               const struct sample *sample, GError **error)
{
    const struct stack *truth = input_truth(input);

    if (!capture_writer_set_process(writing->writer, sample->pid, 0, error))
        return false;
    for (size_t i = 0; i < sample->space->modules->len; i++) {
        const struct module *module = sample->space->modules->pdata[i];

        if (!add_module(writing, sample->pid, module, earlier_extent(writing->reduced, sample, truth, module),
                        error))
            return false;
    }
    return capture_writer_add_sample(writing->writer, sample->tid, &sample->snapshot, truth, error) &&
           add_stored_answers(writing->writer, input, error);
}

static bool add_earlier_samples(struct writing *writing, GError **error)
{
    const struct reduced_sample *reduced = writing->reduced;

    if (reduced->earlier->len == 0)
        return true;

    g_autoptr(input_t) input = input_open(input_path(reduced->input), reduced->symfs, error);
    const struct sample *sample;

    for (guint i = 0; input && i < reduced->earlier->len; i++) {
        if (!input_advance_to(input, g_array_index(reduced->earlier, uint64_t, i), &sample, error))
            return false;
        /* Each architecture has an adapter process of its own. */
        if (sample->arch == reduced->sample->arch && !add_earlier_sample(writing, input, sample, error))
            return false;
    }
    return input;
}

static bool add_contents(struct writing *writing, GError **error)
{
    const struct reduced_sample *reduced = writing->reduced;
    const struct sample *sample = reduced->sample;
    struct capture_writer *writer = writing->writer;

    json_object_update_missing(capture_writer_metadata(writer), reduced->metadata);
    if (!add_earlier_samples(writing, error) || !capture_writer_set_process(writer, sample->pid, 0, error))
        return false;
    for (size_t i = 0; i < sample->space->modules->len; i++)
        if (!add_module(writing, sample->pid, reduced_sample_module(reduced, i), reduced->extents[i], error))
            return false;
    return add_jit_map(writer, reduced, error) &&
           capture_writer_add_sample(writer, sample->tid, &reduced->snapshot, input_truth(reduced->input),
                                     error) &&
           add_stored_answers(writer, reduced->input, error) &&
           (!reduced->stored_reference.name ||
            add_answer(writer, &reduced->stored_reference, reduced->reference, error));
}

bool reduced_capture_write(const struct reduced_sample *reduced, const char *path,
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
    g_autoptr(GArray) mapped = g_array_new(FALSE, FALSE, sizeof(struct mapped_module));
    struct writing writing = {reduced, writer, placement, mapped};
    bool is_written = writer && add_contents(&writing, error) && capture_writer_finish(writer, error);

    capture_writer_destroy(writer);
    return is_written;
}
