#include "harness/samples/perf/stream.h"

#include <zstd.h>

#include "harness/system/interrupt.h"
#include "harness/system/message.h"

/* Holds several of the largest records, and still fits in the processor's cache. */
#define WINDOW_SIZE (256 * 1024)
/* The most that one compressed record may expand to, and that any run of them may without a sample. */
#define MAX_EXPANSION (256 << 20)
/* About what comes before and after the stack in a sample. */
#define SAMPLE_FIELDS_SIZE 320
#define SAMPLE_TAIL_SIZE 16

struct window {
    uint8_t *bytes; /* WINDOW_SIZE of them, or all of a mapped file */
    size_t start, end;
};

struct perf_stream {
    struct perf_file *file;
    const struct perf_header *header;
    uint64_t offset;  /* in the file, of the start of `stored` */
    uint64_t to_skip; /* bytes that follow the last record without being part of it */
    bool has_ended;
    bool ends_within_record;

    ZSTD_DCtx *expander;
    struct perf_raw_record compressed;
    ZSTD_inBuffer input; /* points into `stored`, which stands still until this is used up */
    bool may_expand_further;
    uint64_t expanded_from_record;
    uint64_t expanded_since_sample;

    struct window stored, expanded;
    uint8_t stored_room[WINDOW_SIZE], expanded_room[WINDOW_SIZE];
};

struct perf_stream *perf_stream_create(struct perf_file *file, const struct perf_header *header)
{
    struct perf_stream *stream = g_new0(struct perf_stream, 1);

    stream->file = file;
    stream->header = header;
    stream->offset = file->data_start;
    stream->stored.bytes = stream->stored_room;
    stream->expanded.bytes = stream->expanded_room;
    if (file->mapped)
        stream->stored =
            (struct window){(uint8_t *)file->mapped, file->data_start, MIN(file->data_end, file->size)};
    return stream;
}

void perf_stream_destroy(struct perf_stream *stream)
{
    if (stream)
        ZSTD_freeDCtx(stream->expander);
    g_free(stream);
}

struct cursor perf_raw_body(const struct perf_raw_record *record)
{
    struct cursor body =
        cursor_in_order(cursor_make(record->bytes, record->header.size, "", ""), record->is_big_endian);

    cursor_bytes(&body, sizeof record->header);
    return body;
}

bool perf_raw_fail(const struct perf_file *file, const struct perf_raw_record *record, const char *fault,
                   GError **error)
{
    return fail(error, "%s is damaged: record of type %u %s 0x%" PRIx64 ": %s", file->name,
                record->header.type, record->is_expanded ? "in the compressed data at" : "at", record->offset,
                fault);
}

static size_t window_size(const struct window *window)
{
    return window->end - window->start;
}

static void window_make_room(struct window *window)
{
    memmove(window->bytes, window->bytes + window->start, window_size(window));
    window->end -= window->start;
    window->start = 0;
}

/* Reads until `size` bytes are at hand, or the data ends. */
static bool fill(struct perf_stream *stream, size_t size, GError **error)
{
    struct window *window = &stream->stored;

    if (stream->file->mapped)
        return true;
    for (size_t count = 1; count && window_size(window) < size; window->end += count) {
        window_make_room(window);

        uint64_t left = stream->file->data_end - stream->offset - window->end;

        if (left == 0)
            break;
        if (!perf_file_read(stream->file, window->bytes + window->end, MIN(left, WINDOW_SIZE - window->end),
                            &count, error))
            return false;
    }
    return true;
}

static void consume(struct perf_stream *stream, size_t size)
{
    stream->stored.start += size;
    stream->offset += size;
}

static bool skip_attachment(struct perf_stream *stream, GError **error)
{
    while (stream->to_skip) {
        if (!fill(stream, 1, error))
            return false;

        size_t size = MIN(stream->to_skip, window_size(&stream->stored));

        if (size == 0)
            break;
        consume(stream, size);
        stream->to_skip -= size;
    }
    return true;
}

static bool is_compressed(const struct perf_raw_record *record)
{
    return record->header.type == PERF_TOOL_COMPRESSED || record->header.type == PERF_TOOL_COMPRESSED_ALIGNED;
}

/* `size` is less than the record's own if the file ends within it. What is there is still worth expanding. */
static bool begin_expanding(struct perf_stream *stream, const struct perf_raw_record *record, size_t size,
                            GError **error)
{
    struct cursor body = perf_raw_body(record);

    body.end = body.start + size;
    if (record->header.type == PERF_TOOL_COMPRESSED_ALIGNED) {
        uint64_t stated_size = cursor_u64(&body);

        if (size == record->header.size && (!cursor_ok(&body) || stated_size > cursor_left(&body)))
            return perf_raw_fail(stream->file, record, "its data is larger than the record", error);
        body = cursor_take(&body, MIN(stated_size, cursor_left(&body)));
    }
    if (!stream->expander)
        stream->expander = ZSTD_createDCtx();
    stream->compressed = *record;
    stream->input = (ZSTD_inBuffer){.src = body.next, .size = cursor_left(&body)};
    stream->may_expand_further = stream->input.size > 0;
    stream->expanded_from_record = 0;
    return true;
}

/* perf compresses one ring buffer at a time, but may hold back the end of one until the next. */
static uint64_t expansion_limit(const struct perf_stream *stream)
{
    uint64_t stated = stream->header->compression_size;

    return stated ? MIN(2 * stated + WINDOW_SIZE, MAX_EXPANSION) : MAX_EXPANSION;
}

static bool expand(struct perf_stream *stream, GError **error)
{
    struct window *window = &stream->expanded;

    window_make_room(window);

    ZSTD_outBuffer output = {.dst = window->bytes + window->end, .size = WINDOW_SIZE - window->end};
    size_t result = ZSTD_decompressStream(stream->expander, &output, &stream->input);

    if (ZSTD_isError(result)) {
        g_autofree char *fault =
            g_strconcat("cannot expand its compressed data: ", ZSTD_getErrorName(result), NULL);

        return perf_raw_fail(stream->file, &stream->compressed, fault, error);
    }
    window->end += output.pos;
    stream->may_expand_further = stream->input.pos < stream->input.size || output.pos == output.size;
    stream->expanded_from_record += output.pos;
    stream->expanded_since_sample += output.pos;
    if (stream->expanded_from_record > expansion_limit(stream) ||
        stream->expanded_since_sample > MAX_EXPANSION)
        return perf_raw_fail(stream->file, &stream->compressed,
                             "its compressed data expands to more than perf could have written", error);
    return interrupt_check(error);
}

/* Leaves the record without bytes if it is not whole yet: it may go on in the next compressed one. */
static bool take_expanded(struct perf_stream *stream, struct perf_raw_record *record, GError **error)
{
    struct window *window = &stream->expanded;

    *record = (struct perf_raw_record){.offset = stream->compressed.offset, .is_expanded = true};
    if (window_size(window) < sizeof record->header)
        return true;
    record->is_big_endian = stream->file->is_big_endian;
    record->header = perf_load_header(window->bytes + window->start, record->is_big_endian);
    if (record->header.size < sizeof record->header)
        return perf_raw_fail(stream->file, record, "its size is less than a record's header", error);
    if (is_compressed(record))
        return perf_raw_fail(stream->file, record, "it is compressed twice", error);
    if (window_size(window) < record->header.size)
        return true;
    record->bytes = window->bytes + window->start;
    window->start += record->header.size;
    if (record->header.type == PERF_RECORD_SAMPLE)
        stream->expanded_since_sample = 0;
    return true;
}

static bool end_stream(struct perf_stream *stream, const struct perf_raw_record *record, GError **error)
{
    stream->has_ended = true;
    stream->ends_within_record = window_size(&stream->stored) || stream->to_skip;
    if (stream->ends_within_record && stream->file->data_end != PERF_END_UNKNOWN)
        return perf_raw_fail(stream->file, record, "its size reaches past the end of the data", error);
    return true;
}

static uint64_t attachment_size(const struct perf_raw_record *record)
{
    struct cursor body = perf_raw_body(record);

    if (record->header.type == PERF_TOOL_TRACING_DATA)
        return cursor_u32(&body);
    return record->header.type == PERF_TOOL_AUX_TRACE ? cursor_u64(&body) : 0;
}

/* Leaves the record without bytes at the end, and if it is a compressed one. */
static bool take_stored(struct perf_stream *stream, struct perf_raw_record *record, GError **error)
{
    struct window *window = &stream->stored;

    if (!skip_attachment(stream, error) || !fill(stream, sizeof record->header, error))
        return false;
    *record = (struct perf_raw_record){.offset = stream->offset};
    if (window_size(window) < sizeof record->header)
        return end_stream(stream, record, error);
    record->is_big_endian = stream->file->is_big_endian;
    record->header = perf_load_header(window->bytes + window->start, record->is_big_endian);
    /* A machine that went down may leave zeroes where the last blocks should be. */
    if (stream->file->is_incomplete && record->header.type == 0 && record->header.size == 0)
        return end_stream(stream, record, error);
    if (record->header.size < sizeof record->header)
        return perf_raw_fail(stream->file, record, "its size is less than a record's header", error);
    if (!fill(stream, record->header.size, error))
        return false;

    struct perf_raw_record found = *record;
    size_t size = MIN(record->header.size, window_size(window));

    found.bytes = window->bytes + window->start;
    if (is_compressed(&found) && !begin_expanding(stream, &found, size, error))
        return false;
    if (size < record->header.size)
        return end_stream(stream, record, error);
    if (stream->file->mapped) {
        perf_file_use(stream->file, stream->offset, size);
        /* Samples come in runs of one size, and what we read of each lies around where two of them meet. */
        perf_file_prefetch(stream->file, stream->offset + 3 * size - SAMPLE_TAIL_SIZE,
                           SAMPLE_TAIL_SIZE + SAMPLE_FIELDS_SIZE);
    }
    consume(stream, size);
    stream->to_skip = attachment_size(&found);
    if (!is_compressed(&found))
        *record = found;
    return true;
}

static void warn_if_cut_short(struct perf_stream *stream)
{
    if (stream->file->is_incomplete || !(stream->ends_within_record || window_size(&stream->expanded)))
        return;
    stream->file->is_incomplete = true;
    message("warning: %s is cut short within a record; using the samples that are whole", stream->file->name);
}

bool perf_stream_next(struct perf_stream *stream, struct perf_raw_record *record, GError **error)
{
    while (take_expanded(stream, record, error)) {
        if (record->bytes)
            return true;
        if (stream->may_expand_further) {
            if (!expand(stream, error))
                return false;
        } else if (stream->has_ended) {
            warn_if_cut_short(stream);
            return true;
        } else if (!take_stored(stream, record, error)) {
            return false;
        } else if (record->bytes) {
            return true;
        }
    }
    return false;
}
