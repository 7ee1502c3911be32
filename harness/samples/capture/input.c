#include "harness/samples/capture/input.h"

#include "harness/samples/capture/agreement.h"
#include "harness/samples/capture/checksums.h"
#include "harness/samples/capture/contents.h"
#include "harness/samples/capture/layout.h"
#include "harness/samples/capture/records.h"
#include "harness/samples/perf/folder.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"
#include "harness/system/text.h"
#include "unwinders/shortage.h"

struct stack_source {
    struct stream_reader *stream;
    bool has_current;
    struct stack stack;
};

struct input {
    char *path, *perf_data, *symfs, *content_hash;
    struct recording *recording;
    uint64_t sample_count;
    size_t most_ahead;
    GPtrArray *upcoming; /* the current sample, and those read ahead; copies unless `most_ahead` is 0 */
    /* The rest is for a capture alone. */
    json_t *metadata;
    struct stream_reader *memory;
    struct stack_source *truth;
    GPtrArray *names;   /* of stored unwinders, then NULL */
    GPtrArray *answers; /* of struct stack_source, in the order of `names` */
    struct stack *unasked;
};

static struct stack_source *stack_source_open(const char *path, GError **error)
{
    struct stream_reader *stream = stream_reader_open(path, error);

    if (!stream)
        return NULL;

    struct stack_source *source = g_new0(struct stack_source, 1);

    source->stream = stream;
    return source;
}

static void stack_source_close(gpointer data)
{
    struct stack_source *source = data;

    if (source)
        stream_reader_close(source->stream);
    g_free(source);
}

static bool stack_source_advance(struct stack_source *source, uint64_t sample, GError **error)
{
    struct cursor record;

    if (!stream_reader_take(source->stream, sample, &source->has_current, &record, error))
        return false;
    return !source->has_current || stack_decode(&record, &source->stack) || fail_cursor(error, &record);
}

static bool read_metadata(struct input *input, GError **error)
{
    g_autofree char *path = g_build_filename(input->path, CAPTURE_METADATA, NULL);
    const char *format;
    json_int_t version, samples;
    int has_truth;
    json_error_t fault;

    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail(error, "%s is not a capture: it has no " CAPTURE_METADATA, input->path);
    if (!(input->metadata = json_read(path, error)))
        return false;
    if (json_unpack(input->metadata, "{s:s, s:I}", "format", &format, "version", &version) != 0 ||
        strcmp(format, CAPTURE_FORMAT) != 0)
        return fail(error, "%s does not describe an unwindiff capture", path);
    if (version != CAPTURE_VERSION)
        return fail(error, "%s has format version %lld, and this unwindiff reads version %d; use a newer one",
                    input->path, (long long)version, CAPTURE_VERSION);
    if (json_unpack_ex(input->metadata, &fault, 0, "{s:I, s:b, s:[]}", "samples", &samples, "has_truth",
                       &has_truth, "unwinders") != 0)
        return fail(error, "%s is damaged: %s", path, fault.text);
    return true;
}

static bool open_streams(struct input *input, GError **error)
{
    g_autofree char *memory_path = g_build_filename(input->path, CAPTURE_MEMORY, NULL);
    g_autofree char *truth_path = g_build_filename(input->path, CAPTURE_TRUTH, NULL);
    size_t index;
    json_t *unwinder;

    if (!(input->memory = stream_reader_open(memory_path, error)))
        return false;
    if (json_is_true(json_object_get(input->metadata, "has_truth")) &&
        !(input->truth = stack_source_open(truth_path, error)))
        return false;
    json_array_foreach (json_object_get(input->metadata, "unwinders"), index, unwinder) {
        const char *name = json_member_text(unwinder, "name");

        if (!name || !is_stored_unwinder_name(name))
            return fail(error, "%s/" CAPTURE_METADATA " is damaged: an unwinder has no valid name",
                        input->path);

        g_autofree char *path = capture_answers_path(input->path, name);
        struct stack_source *source = stack_source_open(path, error);

        if (!source)
            return false;
        g_ptr_array_add(input->answers, source);
        g_ptr_array_insert(input->names, index, (gpointer)name);
    }
    return true;
}

static bool open_capture(struct input *input, GError **error)
{
    return contents_check_regular(input->path, error) && read_metadata(input, error) &&
           (!checksums_exist(input->metadata) ||
            checksums_verify(input->path, input->metadata, !input->symfs, error)) &&
           open_streams(input, error);
}

static bool is_capture(const char *path)
{
    g_autofree char *metadata = g_build_filename(path, CAPTURE_METADATA, NULL);

    return g_file_test(path, G_FILE_TEST_IS_DIR) &&
           (g_file_test(metadata, G_FILE_TEST_EXISTS) || !perf_is_folder(path));
}

static bool open_parts(struct input *input, GError **error)
{
    struct recording_options options = {0};

    if (input->symfs && !g_file_test(input->symfs, G_FILE_TEST_IS_DIR))
        return fail(error, "--symfs %s is not a folder", input->symfs);
    if (is_capture(input->path)) {
        if (!open_capture(input, error))
            return false;
        input->perf_data = g_build_filename(input->path, CAPTURE_PERF_DATA, NULL);
        if (!input->symfs)
            input->symfs = g_build_filename(input->path, CAPTURE_ROOT, NULL);
        options.self_contained = true;
    } else {
        input->perf_data = g_strdup(input->path);
    }
    options.symfs = input->symfs;
    input->recording = recording_open(input->perf_data, &options, error);
    return input->recording;
}

static struct input *open_input(const char *path, const char *symfs, GError **error)
{
    struct input *input = g_new0(struct input, 1);

    input->path = g_strdup(path);
    input->symfs = g_strdup(symfs);
    input->upcoming = g_ptr_array_new();
    input->names = g_ptr_array_new();
    g_ptr_array_add(input->names, NULL);
    input->answers = g_ptr_array_new_with_free_func(stack_source_close);
    input->unasked = g_new(struct stack, 1);
    stack_reset(input->unasked, STACK_UNASKED);
    if (!open_parts(input, error))
        g_clear_pointer(&input, input_close);
    return input;
}

struct input *input_open(const char *path, const char *symfs, GError **error)
{
    g_autoptr(input_t) input = open_input(path, symfs, error);

    if (!input || !input->metadata || checksums_exist(input->metadata))
        return g_steal_pointer(&input);
    /* In a pass of its own, since a command may stop at one sample, or print as it goes. */
    return agreement_check(input, !symfs, error) ? open_input(path, symfs, error) : NULL;
}

void input_close(struct input *input)
{
    if (!input)
        return;
    g_ptr_array_unref(input->upcoming);
    if (input->recording)
        recording_close(input->recording);
    stream_reader_close(input->memory);
    stack_source_close(input->truth);
    g_ptr_array_unref(input->answers);
    g_ptr_array_unref(input->names);
    json_decref(input->metadata);
    g_free(input->unasked);
    g_free(input->content_hash);
    g_free(input->symfs);
    g_free(input->perf_data);
    g_free(input->path);
    g_free(input);
}

static bool truth_fits(const struct stack_source *truth, const struct sample *sample)
{
    const struct stack *stack = &truth->stack;

    if (!truth->has_current || !sample->arch)
        return false;
    return stack->status != STACK_ANSWERED ||
           (stack->count && stack->frames[0].pc == sample->snapshot.registers.value[arch_pc(sample->arch)]);
}

static bool read_memory(struct input *input, struct sample *sample, GError **error)
{
    struct cursor record;
    bool found;

    return stream_reader_take(input->memory, sample->index, &found, &record, error) &&
           (!found || memory_decode(&record, &sample->snapshot) || fail_cursor(error, &record));
}

static bool read_stacks(struct input *input, const struct sample *sample, GError **error)
{
    for (guint i = 0; i < input->answers->len; i++)
        if (!stack_source_advance(input->answers->pdata[i], sample->index, error))
            return false;
    if (!input->truth)
        return true;
    if (!stack_source_advance(input->truth, sample->index, error))
        return false;
    return truth_fits(input->truth, sample) ||
           fail(error,
                "%s is damaged: " CAPTURE_TRUTH " does not belong to " CAPTURE_PERF_DATA
                " at sample %" PRIu64,
                input->path, sample->index);
}

static bool finish_side_files(struct input *input, GError **error)
{
    uint64_t expected = json_integer_value(json_object_get(input->metadata, "samples"));

    if (input->sample_count != expected)
        return fail(error, "%s is damaged: it should have %" PRIu64 " samples, but has %" PRIu64, input->path,
                    expected, input->sample_count);
    for (guint i = 0; i < input->answers->len; i++)
        if (!stream_reader_finish(((struct stack_source *)input->answers->pdata[i])->stream, error))
            return false;
    return stream_reader_finish(input->memory, error) &&
           (!input->truth || stream_reader_finish(input->truth->stream, error));
}

/* perf does not record the mask, so it is inferred here, and every unwinder and the judge get the same. */
static void add_authentication_mask(struct sample *sample)
{
    struct snapshot *snapshot = &sample->snapshot;
    uint64_t mask;

    if (!sample->arch || !sample->arch->signs_return_addresses ||
        snapshot_extra(snapshot, EXTRA_PAUTH_MASK, &mask) || snapshot->extra_count == MAX_EXTRA_VALUES)
        return;
    mask = address_space_unused_bits(sample->space, snapshot->registers.value[arch_sp(sample->arch)]);
    snapshot->extras[snapshot->extra_count++] = (struct extra_value){EXTRA_PAUTH_MASK, mask};
}

static bool fill_upcoming(struct input *input, GError **error)
{
    GPtrArray *upcoming = input->upcoming;

    while (upcoming->len <= input->most_ahead) {
        struct sample *next;

        shortage_note();
        if (!(upcoming->len ? recording_next_if_steady : recording_next)(input->recording, &next, error))
            return false;
        /* A file that could not be opened or mapped would pass for a missing one, or for one without CFI. */
        if (shortage_found())
            return fail(error, "cannot go on with %s", input->path);
        if (!next)
            break;
        if (input->metadata && !read_memory(input, next, error))
            return false;
        add_authentication_mask(next);
        g_ptr_array_add(upcoming, input->most_ahead ? sample_copy(next) : next);
    }
    return true;
}

bool input_next(struct input *input, const struct sample **sample, GError **error)
{
    if (input->upcoming->len)
        g_ptr_array_remove_index(input->upcoming, 0);
    if (!interrupt_check(error) || !fill_upcoming(input, error))
        return false;
    *sample = input->upcoming->len ? input->upcoming->pdata[0] : NULL;
    input->sample_count += *sample != NULL;
    return !input->metadata ||
           (*sample ? read_stacks(input, *sample, error) : finish_side_files(input, error));
}

void input_read_ahead(struct input *input, size_t count)
{
    input->most_ahead = count;
    g_ptr_array_set_free_func(input->upcoming, g_free);
}

const struct sample *const *input_upcoming(const struct input *input, size_t *count)
{
    *count = input->upcoming->len;
    return (const struct sample *const *)input->upcoming->pdata;
}

bool input_advance_to(struct input *input, uint64_t index, const struct sample **sample, GError **error)
{
    do {
        if (!input_next(input, sample, error))
            return false;
        if (!*sample)
            return fail(error, "%s has no sample %" PRIu64 ": it has %" PRIu64 ", counted from 0",
                        input->path, index, input->sample_count);
    } while ((*sample)->index != index);
    return true;
}

bool input_has_truth(const struct input *input)
{
    return input->truth;
}

const struct stack *input_truth(const struct input *input)
{
    return input->truth ? &input->truth->stack : NULL;
}

const char *const *input_stored_unwinders(const struct input *input)
{
    return (const char *const *)input->names->pdata;
}

const struct stack *input_stored_answer(const struct input *input, const char *name)
{
    for (guint i = 0; i < input->answers->len; i++) {
        const struct stack_source *source = input->answers->pdata[i];

        if (source->has_current && strcmp(input->names->pdata[i], name) == 0)
            return &source->stack;
    }
    return input->unasked;
}

const char *input_path(const struct input *input)
{
    return input->path;
}

const char *input_perf_data(const struct input *input)
{
    return input->perf_data;
}

const char *input_symfs(const struct input *input)
{
    return input->symfs;
}

const json_t *input_metadata(const struct input *input)
{
    return input->metadata;
}

struct recording *input_recording(const struct input *input)
{
    return input->recording;
}

static bool hash_file(GChecksum *hash, const char *path)
{
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    guchar buffer[65536];

    if (!file)
        return false;
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, file));)
        g_checksum_update(hash, buffer, size);

    bool is_whole = !ferror(file);

    fclose(file);
    return is_whole;
}

static bool hash_recording(GChecksum *hash, const char *path)
{
    if (!perf_is_folder(path))
        return hash_file(hash, path);

    g_autofree char *header = perf_header_path(path);
    g_autoptr(GPtrArray) parts = perf_list_parts(header, NULL);
    bool is_whole = parts && hash_file(hash, header);

    for (guint i = 0; is_whole && i < parts->len; i++)
        is_whole = hash_file(hash, parts->pdata[i]);
    return is_whole;
}

const char *input_content_hash(struct input *input)
{
    if (input->content_hash || strcmp(input->path, "-") == 0)
        return input->content_hash;

    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *memory_path = g_build_filename(input->path, CAPTURE_MEMORY, NULL);
    g_autofree char *truth_path = g_build_filename(input->path, CAPTURE_TRUTH, NULL);

    if (hash_recording(hash, input->perf_data) && (!input->memory || hash_file(hash, memory_path)) &&
        (!input->truth || hash_file(hash, truth_path)))
        input->content_hash = g_strdup(g_checksum_get_string(hash));
    return input->content_hash;
}
