#include "harness/samples/perf/reader.h"

#include "harness/samples/perf/folder.h"
#include "harness/samples/perf/order.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"

/* A folder's files mark no rounds. Each is of one CPU, where only an interrupt puts records out of order. */
#define RECORDS_PER_ROUND_OF_PART 32

/* One file. Each is put in order by itself, and then they are merged. */
struct part {
    struct perf_file file;
    struct perf_stream *stream;
    struct perf_order *order;
    uint64_t record_count;
    bool is_of_one_cpu, has_read_all;
};

struct perf_reader {
    struct perf_header header;
    const char *name;
    GPtrArray *parts; /* the first has the header */
    struct perf_record record;
    bool has_warned;
    bool has_seen_sample, has_seen_chain;
    uint64_t last_time;
    uint64_t lost_count, stray_count, late_count, hidden_count;
};

static bool fail_without_stacks(const struct perf_reader *reader, GError **error)
{
    return fail(error, "%s has no user stacks; record it with `perf record --call-graph dwarf`",
                reader->name);
}

static bool require_user_stacks(const struct perf_reader *reader, GError **error)
{
    if (reader->header.events->len == 0)
        return fail(error, "%s describes no event: it is cut short or damaged", reader->name);
    return perf_header_has_user_stacks(&reader->header) || perf_header_has_user_chains(&reader->header) ||
           fail_without_stacks(reader, error);
}

/* Unless all records have times, the file's order is the only one there is. */
static bool has_times(const struct perf_header *header)
{
    const struct perf_event *first = header->events->len ? header->events->pdata[0] : NULL;

    return first && first->attribute.sample_id_all && first->attribute.sample_type & PERF_SAMPLE_TIME;
}

static void count_record(struct perf_reader *reader, const struct perf_record *record)
{
    reader->lost_count += record->kind == RECORD_LOST ? record->lost_count : 0;
    reader->stray_count += record->kind == RECORD_STRAY_SAMPLE;
    if (record->kind != RECORD_SAMPLE)
        return;
    reader->has_seen_sample = true;
    reader->has_seen_chain |= record->sample.chain_length > 0;
    reader->hidden_count += record->sample.is_stack_hidden;
}

static bool admit_kernel_record(struct perf_reader *reader, struct part *part,
                                const struct perf_raw_record *raw, GError **error)
{
    struct cursor body = perf_raw_body(raw);
    struct perf_record record;

    perf_record_decode(&reader->header, &raw->header, &body, &record);
    if (!cursor_ok(&body))
        return perf_raw_fail(&part->file, raw, body.fault, error);
    count_record(reader, &record);
    if (record.kind == RECORD_IGNORED || record.kind == RECORD_LOST || record.kind == RECORD_STRAY_SAMPLE)
        return true;
    if (!perf_order_add(part->order, raw, record.time, error))
        return false;
    if (!has_times(&reader->header))
        perf_order_release_all(part->order);
    else if (part->is_of_one_cpu && ++part->record_count % RECORDS_PER_ROUND_OF_PART == 0)
        perf_order_end_round(part->order);
    return true;
}

static bool read_one(struct perf_reader *reader, struct part *part, GError **error)
{
    struct perf_raw_record raw;

    if (!perf_stream_next(part->stream, &raw, error))
        return false;
    if (!raw.bytes) {
        part->has_read_all = true;
        perf_order_release_all(part->order);
        return true;
    }
    if (raw.header.type < PERF_TOOL_ATTRIBUTE)
        return admit_kernel_record(reader, part, &raw, error);
    if (raw.header.type == PERF_TOOL_FINISHED_ROUND)
        perf_order_end_round(part->order);

    struct cursor body = perf_raw_body(&raw);

    perf_header_add_record(&reader->header, &raw.header, &body);
    return cursor_ok(&body) || perf_raw_fail(&part->file, &raw, body.fault, error);
}

/* Finds the part whose next record is the earliest, or NULL at the end. */
static bool read_until_ready(struct perf_reader *reader, struct part **earliest, GError **error)
{
    *earliest = NULL;
    for (size_t i = 0; i < reader->parts->len; i++) {
        struct part *part = reader->parts->pdata[i];

        while (!part->has_read_all && !perf_order_is_ready(part->order))
            if (!interrupt_check(error) || !read_one(reader, part, error))
                return false;
        if (perf_order_is_ready(part->order) &&
            (!*earliest || perf_order_next_time(part->order) < perf_order_next_time((*earliest)->order)))
            *earliest = part;
    }
    return true;
}

static void part_destroy(gpointer data)
{
    struct part *part = data;

    perf_order_destroy(part->order);
    perf_stream_destroy(part->stream);
    perf_file_close(&part->file);
    g_free(part);
}

static struct part *add_part(struct perf_reader *reader, const char *path, GError **error)
{
    const struct part *first = reader->parts->len ? reader->parts->pdata[0] : NULL;
    struct part *part = g_new0(struct part, 1);

    g_ptr_array_add(reader->parts, part);
    if (first ? !perf_file_open_part(&part->file, path, &first->file, error)
              : !perf_file_open(&part->file, path, &reader->header, error))
        return NULL;
    part->is_of_one_cpu = first;
    part->stream = perf_stream_create(&part->file, &reader->header);
    part->order = perf_order_create(&part->file);
    return part;
}

static bool open_parts(struct perf_reader *reader, const char *path, GError **error)
{
    g_autofree char *header_path = perf_header_path(path);
    struct part *first = add_part(reader, header_path, error);

    if (!first)
        return false;
    reader->name = first->file.name;
    /* A pipe describes its events before anything happens. */
    if (first->file.is_pipe_format)
        return read_until_ready(reader, &first, error);
    if (!first->file.has_parts)
        return true;

    g_autoptr(GPtrArray) others = perf_list_parts(header_path, error);

    if (!others)
        return false;
    first->file.sharer_count = others->len;
    for (size_t i = 0; i < others->len; i++)
        if (!add_part(reader, others->pdata[i], error))
            return false;
    return true;
}

struct perf_reader *perf_reader_open(const char *path, GError **error)
{
    struct perf_reader *reader = g_new0(struct perf_reader, 1);

    perf_header_init(&reader->header);
    reader->parts = g_ptr_array_new_with_free_func(part_destroy);
    if (open_parts(reader, path, error) && require_user_stacks(reader, error))
        return reader;
    perf_reader_close(reader);
    return NULL;
}

void perf_reader_close(struct perf_reader *reader)
{
    if (!reader)
        return;
    g_ptr_array_unref(reader->parts);
    perf_header_deinit(&reader->header);
    g_free(reader);
}

const char *perf_reader_name(const struct perf_reader *reader)
{
    return reader->name;
}

const struct perf_header *perf_reader_header(const struct perf_reader *reader)
{
    return &reader->header;
}

static void warn_of_losses(const struct perf_reader *reader)
{
    const char *name = reader->name;

    if (reader->lost_count)
        message("warning: the kernel dropped %" PRIu64 " records of %s, perhaps mappings among them; record "
                "with a larger -m or a lower -F",
                reader->lost_count, name);
    if (reader->stray_count)
        message("warning: %" PRIu64 " samples of %s belong to no event that it describes, and are left out",
                reader->stray_count, name);
    if (reader->late_count)
        message("warning: %" PRIu64 " records of %s came too late to be put in time order",
                reader->late_count, name);
    if (reader->hidden_count)
        message("warning: %" PRIu64 " samples of %s have registers in a layout newer than this program, and "
                "are not unwound",
                reader->hidden_count, name);
    if (!reader->has_seen_sample)
        message("warning: %s has no samples", name);
}

bool perf_reader_next(struct perf_reader *reader, const struct perf_record **record, GError **error)
{
    struct perf_raw_record raw;
    struct part *part;

    *record = NULL;
    if (!read_until_ready(reader, &part, error))
        return false;
    if (!part) {
        if (reader->has_seen_sample && !reader->has_seen_chain &&
            !perf_header_has_user_stacks(&reader->header))
            return fail_without_stacks(reader, error);
        if (!reader->has_warned)
            warn_of_losses(reader);
        reader->has_warned = true;
        return true;
    }
    if (!perf_order_take(part->order, &raw, error))
        return false;

    struct cursor body = perf_raw_body(&raw);

    perf_record_decode(&reader->header, &raw.header, &body, &reader->record);
    if (!cursor_ok(&body))
        return perf_raw_fail(&part->file, &raw, body.fault, error);
    if (has_times(&reader->header) && reader->record.time) {
        reader->late_count += reader->record.time < reader->last_time;
        reader->last_time = reader->record.time;
    }
    *record = &reader->record;
    return true;
}
