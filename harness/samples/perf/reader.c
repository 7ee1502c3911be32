#include "harness/samples/perf/reader.h"

#include "harness/samples/perf/order.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"

struct perf_reader {
    struct perf_header header;
    struct perf_file file;
    struct perf_stream *stream;
    struct perf_order *order;
    struct perf_record record;
    bool has_read_all, has_warned;
    bool has_seen_sample;
    uint64_t last_time;
    uint64_t lost_count, stray_count, late_count;
};

static bool require_user_stacks(const struct perf_reader *reader, GError **error)
{
    if (reader->header.events->len == 0)
        return fail(error, "%s describes no event: it is cut short or damaged", reader->file.name);
    return perf_header_has_user_stacks(&reader->header) ||
           fail(error, "%s has no user stacks; record it with `perf record --call-graph dwarf`",
                reader->file.name);
}

/* Unless all records have times, the file's order is the only one there is. */
static bool has_times(const struct perf_header *header)
{
    const struct perf_event *first = header->events->len ? header->events->pdata[0] : NULL;

    return first && first->attribute.sample_id_all && first->attribute.sample_type & PERF_SAMPLE_TIME;
}

static bool admit_kernel_record(struct perf_reader *reader, const struct perf_raw_record *raw, GError **error)
{
    struct cursor body = perf_raw_body(raw);
    struct perf_record record;

    perf_record_decode(&reader->header, &raw->header, &body, &record);
    if (!cursor_ok(&body))
        return perf_raw_fail(&reader->file, raw, body.fault, error);
    reader->has_seen_sample |= record.kind == RECORD_SAMPLE;
    reader->lost_count += record.kind == RECORD_LOST ? record.lost_count : 0;
    reader->stray_count += record.kind == RECORD_STRAY_SAMPLE;
    if (record.kind == RECORD_IGNORED || record.kind == RECORD_LOST || record.kind == RECORD_STRAY_SAMPLE)
        return true;
    if (!perf_order_add(reader->order, raw, record.time, error))
        return false;
    if (!has_times(&reader->header))
        perf_order_release_all(reader->order);
    return true;
}

static bool read_one(struct perf_reader *reader, GError **error)
{
    struct perf_raw_record raw;

    if (!perf_stream_next(reader->stream, &raw, error))
        return false;
    if (!raw.bytes) {
        reader->has_read_all = true;
        perf_order_release_all(reader->order);
        return true;
    }
    if (raw.header.type < PERF_TOOL_ATTRIBUTE)
        return admit_kernel_record(reader, &raw, error);
    if (raw.header.type == PERF_TOOL_FINISHED_ROUND)
        perf_order_end_round(reader->order);

    struct cursor body = perf_raw_body(&raw);

    perf_header_add_record(&reader->header, &raw.header, &body);
    return cursor_ok(&body) || perf_raw_fail(&reader->file, &raw, body.fault, error);
}

static bool read_until_ready(struct perf_reader *reader, GError **error)
{
    while (!reader->has_read_all && !perf_order_is_ready(reader->order))
        if (!interrupt_check(error) || !read_one(reader, error))
            return false;
    return true;
}

struct perf_reader *perf_reader_open(const char *path, GError **error)
{
    struct perf_reader *reader = g_new0(struct perf_reader, 1);

    perf_header_init(&reader->header);
    if (perf_file_open(&reader->file, path, &reader->header, error)) {
        reader->stream = perf_stream_create(&reader->file, &reader->header);
        reader->order = perf_order_create(&reader->file);
        /* A pipe describes its events before anything happens. */
        if ((!reader->file.is_pipe_format || read_until_ready(reader, error)) &&
            require_user_stacks(reader, error))
            return reader;
    }
    perf_reader_close(reader);
    return NULL;
}

void perf_reader_close(struct perf_reader *reader)
{
    if (!reader)
        return;
    perf_order_destroy(reader->order);
    perf_stream_destroy(reader->stream);
    perf_file_close(&reader->file);
    perf_header_deinit(&reader->header);
    g_free(reader);
}

const struct perf_header *perf_reader_header(const struct perf_reader *reader)
{
    return &reader->header;
}

static void warn_of_losses(const struct perf_reader *reader)
{
    const char *name = reader->file.name;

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
    if (!reader->has_seen_sample)
        message("warning: %s has no samples", name);
}

bool perf_reader_next(struct perf_reader *reader, const struct perf_record **record, GError **error)
{
    struct perf_raw_record raw;

    *record = NULL;
    if (!read_until_ready(reader, error))
        return false;
    if (!perf_order_is_ready(reader->order)) {
        if (!reader->has_warned)
            warn_of_losses(reader);
        reader->has_warned = true;
        return true;
    }
    if (!perf_order_take(reader->order, &raw, error))
        return false;

    struct cursor body = perf_raw_body(&raw);

    perf_record_decode(&reader->header, &raw.header, &body, &reader->record);
    if (!cursor_ok(&body))
        return perf_raw_fail(&reader->file, &raw, body.fault, error);
    if (has_times(&reader->header) && reader->record.time) {
        reader->late_count += reader->record.time < reader->last_time;
        reader->last_time = reader->record.time;
    }
    *record = &reader->record;
    return true;
}
