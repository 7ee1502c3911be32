#include "harness/samples/capture/writer.h"

#include <unistd.h>

#include "harness/samples/capture/checksums.h"
#include "harness/samples/capture/layout.h"
#include "harness/samples/capture/records.h"
#include "harness/system/folder.h"
#include "harness/system/message.h"
#include "harness/system/path.h"
#include "harness/system/text.h"

struct stack_stream {
    struct stream_writer *stream;
    struct stack previous;
};

struct capture_writer {
    char *destination;
    char *staged; /* NULL once the capture has its name */
    char *root;
    json_t *metadata;
    uint64_t sample_count;
    struct perf_writer *perf;
    struct stream_writer *memory;
    struct stack_stream *truth; /* NULL until a sample has a true stack */
    GHashTable *answers;        /* a stored unwinder's name to its struct stack_stream */
    GByteArray *record;
};

static struct stack_stream *stack_stream_create(const char *path, GError **error)
{
    struct stream_writer *stream = stream_writer_create(path, error);

    if (!stream)
        return NULL;

    struct stack_stream *stacks = g_new0(struct stack_stream, 1);

    stacks->stream = stream;
    return stacks;
}

static void stack_stream_destroy(gpointer data)
{
    struct stack_stream *stacks = data;

    if (stacks)
        stream_writer_destroy(stacks->stream);
    g_free(stacks);
}

static bool add_stack(struct capture_writer *writer, struct stack_stream *stacks, const struct stack *stack,
                      GError **error)
{
    g_byte_array_set_size(writer->record, 0);
    stack_encode(writer->record, stack, &stacks->previous);
    return stream_writer_add(stacks->stream, writer->sample_count - 1, writer->record, error);
}

static bool make_parent(const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);

    return g_mkdir_with_parents(parent, 0777) == 0 || fail_errno(error, "cannot make %s", parent);
}

static bool start_files(struct capture_writer *writer, const struct perf_writer_options *options,
                        GError **error)
{
    if (!(writer->staged = destination_stage(writer->destination, error)))
        return false;

    g_autofree char *perf_path = g_build_filename(writer->staged, CAPTURE_PERF_DATA, NULL);
    g_autofree char *memory_path = g_build_filename(writer->staged, CAPTURE_MEMORY, NULL);

    writer->root = g_build_filename(writer->staged, CAPTURE_ROOT, NULL);
    if (g_mkdir_with_parents(writer->root, 0777) != 0)
        return fail_errno(error, "cannot make %s", writer->root);
    writer->perf = perf_writer_create(perf_path, options, error);
    writer->memory = writer->perf ? stream_writer_create(memory_path, error) : NULL;
    return writer->memory;
}

struct capture_writer *capture_writer_create(const char *path, const struct perf_writer_options *options,
                                             GError **error)
{
    if (!capture_check_destination(path, error))
        return NULL;

    struct capture_writer *writer = g_new0(struct capture_writer, 1);

    writer->destination = path_resolve(path);
    writer->metadata = json_pack("{s:s, s:i, s:s, s:s, s:i, s:[]}", "format", CAPTURE_FORMAT, "version",
                                 CAPTURE_VERSION, "unwindiff", UNWINDIFF_VERSION, "arch", options->arch->name,
                                 "stack_size", (int)options->stack_size, "unwinders");
    writer->answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, stack_stream_destroy);
    writer->record = g_byte_array_new();
    if (!start_files(writer, options, error))
        g_clear_pointer(&writer, capture_writer_destroy);
    return writer;
}

json_t *capture_writer_metadata(struct capture_writer *writer)
{
    return writer->metadata;
}

const char *capture_writer_root(const struct capture_writer *writer)
{
    return writer->root;
}

char *capture_writer_stored_path(const struct capture_writer *writer, const char *recorded_path)
{
    return capture_root_path(writer->staged, recorded_path);
}

bool capture_writer_add_bytes(struct capture_writer *writer, const char *recorded_path, const void *bytes,
                              size_t size, GError **error)
{
    g_autofree char *path = capture_root_path(writer->staged, recorded_path);

    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    return make_parent(path, error) &&
           g_file_set_contents_full(path, size ? bytes : "", size, G_FILE_SET_CONTENTS_NONE, 0666, error);
}

bool capture_writer_add_file(struct capture_writer *writer, const char *recorded_path, const char *host_path,
                             GError **error)
{
    g_autofree char *path = capture_root_path(writer->staged, recorded_path);
    g_autofree char *source = path_resolve(host_path);

    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    if (!make_parent(path, error))
        return false;
    /*
     * A package manager replaces a file by renaming, so a hard link keeps the old bytes. Any other file
     * may be overwritten in place, which would change the capture too.
     */
    if (g_str_has_prefix(source, "/usr/") && !g_str_has_prefix(source, "/usr/local/") &&
        !g_str_has_prefix(source, "/usr/src/") && link(source, path) == 0)
        return true;

    g_autoptr(GMappedFile) file = g_mapped_file_new(source, FALSE, error);

    return file && capture_writer_add_bytes(writer, recorded_path, g_mapped_file_get_contents(file),
                                            g_mapped_file_get_length(file), error);
}

bool capture_writer_set_process(struct capture_writer *writer, uint32_t pid, uint32_t parent, GError **error)
{
    return perf_writer_set_process(writer->perf, pid, parent, error);
}

bool capture_writer_add_mapping(struct capture_writer *writer, const struct perf_mapping *mapping,
                                GError **error)
{
    return perf_writer_add_mapping(writer->perf, mapping, error);
}

bool capture_writer_add_sample(struct capture_writer *writer, uint32_t tid, const struct snapshot *snapshot,
                               const struct stack *truth, GError **error)
{
    uint64_t sample = writer->sample_count++;

    if (!perf_writer_add_sample(writer->perf, tid, snapshot, error))
        return false;
    g_byte_array_set_size(writer->record, 0);
    if (memory_encode(writer->record, snapshot) &&
        !stream_writer_add(writer->memory, sample, writer->record, error))
        return false;
    if (!truth)
        return true;
    if (!writer->truth) {
        g_autofree char *path = g_build_filename(writer->staged, CAPTURE_TRUTH, NULL);

        if (!(writer->truth = stack_stream_create(path, error)))
            return false;
    }
    return add_stack(writer, writer->truth, truth, error);
}

bool capture_writer_add_unwinder(struct capture_writer *writer, const struct stored_unwinder *unwinder,
                                 GError **error)
{
    if (!is_stored_unwinder_name(unwinder->name))
        return fail(error, "'%s' cannot name an unwinder; use letters, digits and . _ + -", unwinder->name);
    if (g_hash_table_contains(writer->answers, unwinder->name))
        return fail(error, "two unwinders are called '%s'", unwinder->name);

    g_autofree char *path = capture_answers_path(writer->staged, unwinder->name);
    struct stack_stream *stacks = make_parent(path, error) ? stack_stream_create(path, error) : NULL;

    if (!stacks)
        return false;
    g_hash_table_insert(writer->answers, g_strdup(unwinder->name), stacks);
    json_array_append_new(json_object_get(writer->metadata, "unwinders"),
                          json_pack("{s:s, s:o, s:o}", "name", unwinder->name, "version",
                                    json_text(unwinder->version), "api", json_text(unwinder->api)));
    return true;
}

bool capture_writer_add_answer(struct capture_writer *writer, const char *name, const struct stack *answer,
                               GError **error)
{
    struct stack_stream *stacks = g_hash_table_lookup(writer->answers, name);

    g_assert(stacks && writer->sample_count);
    return add_stack(writer, stacks, answer, error);
}

bool capture_writer_finish(struct capture_writer *writer, GError **error)
{
    g_autofree char *metadata_path = g_build_filename(writer->staged, CAPTURE_METADATA, NULL);
    GHashTableIter answers;
    gpointer stacks;

    if (!perf_writer_finish(writer->perf, error) || !stream_writer_finish(writer->memory, error) ||
        (writer->truth && !stream_writer_finish(writer->truth->stream, error)))
        return false;
    g_hash_table_iter_init(&answers, writer->answers);
    while (g_hash_table_iter_next(&answers, NULL, &stacks))
        if (!stream_writer_finish(((struct stack_stream *)stacks)->stream, error))
            return false;
    json_object_set_new(writer->metadata, "samples", json_integer(writer->sample_count));
    json_object_set_new(writer->metadata, "has_truth", json_boolean(writer->truth));
    if (!checksums_add(writer->staged, writer->metadata, error) ||
        !json_write(metadata_path, writer->metadata, error) ||
        !destination_commit(writer->destination, writer->staged, error))
        return false;
    g_clear_pointer(&writer->staged, g_free);
    return true;
}

void capture_writer_destroy(struct capture_writer *writer)
{
    if (!writer)
        return;
    if (writer->perf)
        perf_writer_destroy(writer->perf);
    stream_writer_destroy(writer->memory);
    stack_stream_destroy(writer->truth);
    g_hash_table_unref(writer->answers);
    if (writer->staged)
        folder_remove(writer->staged);
    g_byte_array_unref(writer->record);
    json_decref(writer->metadata);
    g_free(writer->root);
    g_free(writer->staged);
    g_free(writer->destination);
    g_free(writer);
}
