#include "harness/samples/capture/stream.h"

#include <zstd.h>

#include "harness/system/message.h"

#define BUFFER_SIZE 65536
#define COMPRESSION_LEVEL 3
/* A small window keeps the memory of a long recording equal to that of a short one. */
#define WINDOW_LOG 19

/* The number of samples that have no record before this one, then the record's size. */
#define HEADER_SIZE 12

struct stream_writer {
    char *path;
    FILE *file;
    ZSTD_CCtx *compressor;
    uint64_t next_sample;
    uint8_t buffer[BUFFER_SIZE];
};

struct stream_reader {
    char *path;
    FILE *file;
    ZSTD_DCtx *decompressor;
    ZSTD_inBuffer input;
    bool is_inside_frame;
    bool has_header, is_at_end;
    uint64_t next_sample; /* with a header, the sample of the record that follows it */
    uint32_t next_size;
    GByteArray *record;
    uint8_t buffer[BUFFER_SIZE];
};

void record_put(GByteArray *record, uint64_t value, unsigned size)
{
    g_byte_array_append(record, (const guint8 *)&value, size);
}

void record_put_string(GByteArray *record, const char *text)
{
    g_byte_array_append(record, (const guint8 *)text, strlen(text) + 1);
}

struct stream_writer *stream_writer_create(const char *path, GError **error)
{
    FILE *file = fopen(path, "we");

    if (!file) {
        set_errno_error(error, "cannot write %s", path);
        return NULL;
    }

    struct stream_writer *writer = g_new0(struct stream_writer, 1);

    writer->path = g_strdup(path);
    writer->file = file;
    writer->compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_windowLog, WINDOW_LOG);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    return writer;
}

static bool compress(struct stream_writer *writer, const void *bytes, size_t size,
                     ZSTD_EndDirective directive, GError **error)
{
    ZSTD_inBuffer input = {.src = bytes, .size = size};
    size_t left;

    do {
        ZSTD_outBuffer output = {.dst = writer->buffer, .size = sizeof writer->buffer};

        left = ZSTD_compressStream2(writer->compressor, &output, &input, directive);
        if (ZSTD_isError(left))
            return fail(error, "cannot compress %s: %s", writer->path, ZSTD_getErrorName(left));
        if (fwrite(writer->buffer, 1, output.pos, writer->file) != output.pos)
            return fail_errno(error, "cannot write %s", writer->path);
    } while (input.pos < input.size || (directive == ZSTD_e_end && left));
    return true;
}

bool stream_writer_add(struct stream_writer *writer, uint64_t sample, const GByteArray *record,
                       GError **error)
{
    uint64_t header[2] = {sample - writer->next_sample, record->len};

    g_assert(sample >= writer->next_sample);
    if (record->len > MAX_RECORD_SIZE)
        return fail(error,
                    "sample %" PRIu64 " needs more than the %u MiB that a capture holds for one sample",
                    sample, MAX_RECORD_SIZE >> 20);
    writer->next_sample = sample + 1;
    return compress(writer, header, HEADER_SIZE, ZSTD_e_continue, error) &&
           compress(writer, record->data, record->len, ZSTD_e_continue, error);
}

bool stream_writer_finish(struct stream_writer *writer, GError **error)
{
    if (!compress(writer, "", 0, ZSTD_e_end, error))
        return false;
    return fclose(g_steal_pointer(&writer->file)) == 0 || fail_errno(error, "cannot write %s", writer->path);
}

void stream_writer_destroy(struct stream_writer *writer)
{
    if (!writer)
        return;
    if (writer->file)
        fclose(writer->file);
    ZSTD_freeCCtx(writer->compressor);
    g_free(writer->path);
    g_free(writer);
}

struct stream_reader *stream_reader_open(const char *path, GError **error)
{
    FILE *file = fopen(path, "re");

    if (!file) {
        set_errno_error(error, "the capture is not whole: cannot read %s", path);
        return NULL;
    }

    struct stream_reader *reader = g_new0(struct stream_reader, 1);

    reader->path = g_strdup(path);
    reader->file = file;
    reader->decompressor = ZSTD_createDCtx();
    reader->input.src = reader->buffer;
    reader->is_inside_frame = true; /* an empty file is not an empty stream */
    reader->record = g_byte_array_new();
    return reader;
}

/* Fills `into`, or reads nothing and sets is_at_end where the file ends cleanly and `may_end`. */
static bool decompress(struct stream_reader *reader, void *into, size_t size, bool may_end, GError **error)
{
    ZSTD_outBuffer output = {.dst = into, .size = size};

    while (output.pos < size) {
        if (reader->input.pos == reader->input.size) {
            reader->input.size = fread(reader->buffer, 1, sizeof reader->buffer, reader->file);
            reader->input.pos = 0;
            if (ferror(reader->file))
                return fail_errno(error, "cannot read %s", reader->path);
        }

        bool has_input = reader->input.size > 0;
        size_t before = output.pos;

        if (!has_input && !reader->is_inside_frame && may_end && before == 0) {
            reader->is_at_end = true;
            return true;
        }

        size_t left = ZSTD_decompressStream(reader->decompressor, &output, &reader->input);

        if (ZSTD_isError(left))
            return fail(error, "%s is damaged: %s", reader->path, ZSTD_getErrorName(left));
        if (!has_input && output.pos == before)
            return fail(error, "%s is cut short", reader->path);
        reader->is_inside_frame = left != 0;
    }
    return true;
}

static bool read_header(struct stream_reader *reader, GError **error)
{
    uint8_t bytes[HEADER_SIZE] = {0};
    struct cursor header = cursor_make(bytes, sizeof bytes, reader->path, "header");

    if (reader->has_header || reader->is_at_end)
        return true;
    if (!decompress(reader, bytes, sizeof bytes, true, error))
        return false;
    if (reader->is_at_end)
        return true;
    reader->has_header = true;

    bool wraps = __builtin_add_overflow(reader->next_sample, cursor_u64(&header), &reader->next_sample);

    reader->next_size = cursor_u32(&header);
    if (wraps || reader->next_size > MAX_RECORD_SIZE)
        return fail(error, "%s is damaged: a record's header is impossible", reader->path);
    return true;
}

bool stream_reader_take(struct stream_reader *reader, uint64_t sample, bool *found, struct cursor *record,
                        GError **error)
{
    if (!read_header(reader, error))
        return false;
    *found = reader->has_header && reader->next_sample == sample;
    if (!*found)
        return true;
    reader->has_header = false;
    reader->next_sample++;
    g_byte_array_set_size(reader->record, reader->next_size);
    *record = cursor_make(reader->record->data, reader->record->len, reader->path, "record");
    return decompress(reader, reader->record->data, reader->record->len, false, error);
}

bool stream_reader_finish(struct stream_reader *reader, GError **error)
{
    if (!read_header(reader, error))
        return false;
    return reader->is_at_end || fail(error, "%s has sample %" PRIu64 ", which the capture's perf.data lacks",
                                     reader->path, reader->next_sample);
}

void stream_reader_close(struct stream_reader *reader)
{
    if (!reader)
        return;
    fclose(reader->file);
    ZSTD_freeDCtx(reader->decompressor);
    g_byte_array_unref(reader->record);
    g_free(reader->path);
    g_free(reader);
}
