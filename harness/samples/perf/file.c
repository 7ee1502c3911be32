#include "harness/samples/perf/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/system/interrupt.h"
#include "harness/system/message.h"

/* For all the parts of the header that we read, together. */
#define MAX_HEADER_BYTES (64 << 20)
#define MAX_RESIDENT_BYTES (32 << 20)
/* What the kernel maps at one fault. */
#define FAULT_SIZE (64 << 10)
#define CACHE_LINE_SIZE 64

struct header_reader {
    struct perf_file *file;
    struct perf_header *header;
    struct perf_file_header fixed;
    uint64_t bytes_read;
};

void perf_file_use(struct perf_file *file, uint64_t offset, size_t size)
{
    file->bytes_used += MIN(offset - file->last_use, FAULT_SIZE) + size;
    file->last_use = offset + size;
    if (file->bytes_used * (1 + file->sharer_count) < MAX_RESIDENT_BYTES)
        return;
    madvise((void *)file->mapped, file->size, MADV_DONTNEED);
    file->bytes_used = 0;
}

void perf_file_prefetch(const struct perf_file *file, uint64_t offset, size_t size)
{
    for (uint64_t line = offset; line < MIN(offset + size, file->size); line += CACHE_LINE_SIZE)
        __builtin_prefetch(file->mapped + line);
}

bool perf_file_read(const struct perf_file *file, void *into, size_t size, size_t *count, GError **error)
{
    while (interrupt_check(error)) {
        if (!file->is_seekable && wait_for(file->descriptor, POLLIN, G_MAXINT64, error) != WAIT_READY)
            return false;

        ssize_t result = read(file->descriptor, into, size);

        if (result >= 0) {
            *count = result;
            return true;
        }
        if (errno != EINTR && errno != EAGAIN)
            return fail_errno(error, "cannot read %s", file->name);
    }
    return false;
}

static bool read_fully(const struct perf_file *file, uint8_t *into, size_t size, size_t *count,
                       GError **error)
{
    size_t step = 1;

    for (*count = 0; *count < size && step; *count += step)
        if (!perf_file_read(file, into + *count, size - *count, &step, error))
            return false;
    return true;
}

static bool read_words(const struct perf_file *file, void *into, size_t size, uint64_t offset)
{
    if (pread(file->descriptor, into, size, offset) != (ssize_t)size)
        return false;
    perf_reorder(into, size, sizeof(uint64_t), file->is_big_endian);
    return true;
}

static bool is_inside(const struct header_reader *reader, struct perf_file_section section)
{
    return section.offset <= reader->file->size && section.size <= reader->file->size - section.offset;
}

/* Returns the bytes for the caller to free, and a cursor over them. */
static uint8_t *read_section(struct header_reader *reader, struct perf_file_section section, const char *what,
                             struct cursor *cursor, GError **error)
{
    const char *name = reader->file->name;

    if (!is_inside(reader, section)) {
        set_error(error,
                  "%s is cut short or damaged: its %s should be at 0x%" PRIx64 ", but the file ends first",
                  name, what, section.offset);
        return NULL;
    }
    reader->bytes_read += section.size;
    if (reader->bytes_read > MAX_HEADER_BYTES) {
        set_error(error, "%s is damaged: its header claims more than %d MB", name, MAX_HEADER_BYTES >> 20);
        return NULL;
    }

    g_autofree uint8_t *bytes = g_malloc(section.size + 1);

    if (pread(reader->file->descriptor, bytes, section.size, section.offset) != (ssize_t)section.size) {
        set_errno_error(error, "cannot read %s", name);
        return NULL;
    }
    *cursor = cursor_in_order(cursor_make(bytes, section.size, name, what), reader->file->is_big_endian);
    return g_steal_pointer(&bytes);
}

static struct perf_file_section take_place(struct cursor *cursor)
{
    uint64_t offset = cursor_u64(cursor);
    uint64_t size = cursor_u64(cursor);

    return (struct perf_file_section){size ? offset : 0, size};
}

static bool read_event(struct header_reader *reader, struct cursor *table, GError **error)
{
    struct cursor attribute =
        cursor_take(table, reader->fixed.attribute_size - sizeof(struct perf_file_section));
    struct cursor ids;

    perf_header_add_event(reader->header, &attribute);
    if (!cursor_ok(&attribute))
        return fail_cursor(error, &attribute);

    g_autofree uint8_t *bytes = read_section(reader, take_place(table), "event IDs", &ids, error);

    if (!bytes)
        return false;
    perf_header_add_ids(reader->header, &ids);
    return cursor_ok(&ids) || fail_cursor(error, &ids);
}

static bool read_events(struct header_reader *reader, GError **error)
{
    struct cursor table;
    g_autofree uint8_t *bytes = read_section(reader, reader->fixed.attributes, "events", &table, error);

    if (!bytes)
        return false;
    while (cursor_left(&table))
        if (!read_event(reader, &table, error))
            return false;
    return cursor_ok(&table) || fail_cursor(error, &table);
}

static bool has_feature(const struct perf_file_header *fixed, unsigned feature)
{
    return fixed->features[feature / 64] >> feature % 64 & 1;
}

static bool read_feature(struct header_reader *reader, unsigned feature, struct perf_file_section place,
                         GError **error)
{
    struct cursor body;
    g_autofree uint8_t *bytes = read_section(reader, place, "header section", &body, error);

    if (!bytes)
        return false;
    perf_header_add_feature(reader->header, feature, &body);
    return cursor_ok(&body) || fail_cursor(error, &body);
}

static bool read_features(struct header_reader *reader, GError **error)
{
    uint64_t offset = reader->file->data_end;
    bool is_whole = true;

    for (unsigned feature = 0; feature < 8 * sizeof reader->fixed.features; feature++) {
        struct perf_file_section place;

        if (!has_feature(&reader->fixed, feature))
            continue;
        if (!read_words(reader->file, &place, sizeof place, offset) || !is_inside(reader, place))
            is_whole = false;
        else if (place.size && perf_feature_is_used(feature) && !read_feature(reader, feature, place, error))
            return false;
        offset += sizeof place;
    }
    if (!is_whole)
        message("warning: %s is cut short after its samples, so build IDs and event names may be lost",
                reader->file->name);
    return true;
}

static bool find_data(struct header_reader *reader, GError **error)
{
    struct perf_file *file = reader->file;
    struct perf_file_section data = reader->fixed.data;

    if (data.offset < reader->fixed.size || data.offset > reader->file->size || data.size > INT64_MAX)
        return fail(error, "%s is cut short or damaged: its header puts the data outside the file",
                    file->name);
    file->data_start = data.offset;
    if (lseek(file->descriptor, data.offset, SEEK_SET) < 0)
        return fail_errno(error, "cannot read %s", file->name);
    if (data.size && is_inside(reader, data)) {
        file->data_end = data.offset + data.size;
        return read_features(reader, error);
    }
    file->is_incomplete = true;
    message("warning: %s %s; using the samples that are whole, without the build IDs that perf writes last",
            file->name,
            data.size ? "is cut short" : "is unfinished, as if `perf record` was killed or is still running");
    return true;
}

static bool read_header(struct header_reader *reader, GError **error)
{
    const char *name = reader->file->name;

    if (!reader->file->is_seekable)
        return fail(error,
                    "%s is in perf's file format, which cannot be read from a pipe; give the file's "
                    "path, or record with `perf record -o -`",
                    name);
    if (reader->fixed.size < sizeof reader->fixed)
        return fail(error, "%s is damaged: its header claims to be %" PRIu64 " bytes long", name,
                    reader->fixed.size);
    if (!read_words(reader->file, &reader->fixed, sizeof reader->fixed, 0))
        return fail(error, "%s is cut short inside its header", name);
    reader->file->has_parts = has_feature(&reader->fixed, PERF_FEATURE_DIRECTORY);
    if (reader->fixed.attribute_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_file_section))
        return fail(error, "%s is damaged: its events' descriptions have an impossible size", name);
    return read_events(reader, error) && find_data(reader, error);
}

static bool check_magic(const char *name, const char *magic, size_t size, GError **error)
{
    if (size == 0)
        return fail(error, "%s is empty", name);
    if (memcmp(magic, PERF_MAGIC, PERF_MAGIC_SIZE) != 0 &&
        memcmp(magic, PERF_MAGIC_SWAPPED, PERF_MAGIC_SIZE) != 0)
        return fail(error, "%s is not a perf.data file: it does not start with " PERF_MAGIC, name);
    return size == PERF_PIPE_HEADER_SIZE || fail(error, "%s is cut short inside its header", name);
}

static void map_if_possible(struct perf_file *file)
{
    if (!file->is_seekable || file->size < PERF_PIPE_HEADER_SIZE || file->size != (size_t)file->size)
        return;

    void *mapped = mmap(NULL, file->size, PROT_READ, MAP_SHARED, file->descriptor, 0);

    file->mapped = mapped == MAP_FAILED ? NULL : mapped;
}

static bool open_descriptor(struct perf_file *file, const char *path, GError **error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    struct stat status;

    *file = (struct perf_file){.name = g_strdup(is_stdin ? "standard input" : path),
                               .data_end = PERF_END_UNKNOWN};
    file->descriptor = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return fail_errno(error, "cannot open %s", file->name);
    if (isatty(file->descriptor))
        return fail(error, "%s is a terminal; pipe `perf record -o -` into it", file->name);
    file->is_seekable = S_ISREG(status.st_mode) && lseek(file->descriptor, 0, SEEK_CUR) == 0;
    file->size = status.st_size;
    return true;
}

bool perf_file_open_part(struct perf_file *file, const char *path, const struct perf_file *whole,
                         GError **error)
{
    if (!open_descriptor(file, path, error))
        return false;
    file->is_big_endian = whole->is_big_endian;
    file->is_incomplete = whole->is_incomplete;
    file->sharer_count = whole->sharer_count;
    map_if_possible(file);
    return true;
}

bool perf_file_open(struct perf_file *file, const char *path, struct perf_header *header, GError **error)
{
    struct header_reader reader = {.file = file, .header = header};
    size_t size;

    if (!open_descriptor(file, path, error))
        return false;
    file->data_start = PERF_PIPE_HEADER_SIZE;
    if (!read_fully(file, (uint8_t *)&reader.fixed, PERF_PIPE_HEADER_SIZE, &size, error) ||
        !check_magic(file->name, reader.fixed.magic, size, error))
        return false;
    header->is_big_endian = file->is_big_endian = reader.fixed.magic[0] == PERF_MAGIC_SWAPPED[0];
    perf_reorder(&reader.fixed.size, sizeof reader.fixed.size, sizeof reader.fixed.size, file->is_big_endian);
    map_if_possible(file);
    file->is_pipe_format = reader.fixed.size == PERF_PIPE_HEADER_SIZE;
    return file->is_pipe_format || read_header(&reader, error);
}

void perf_file_close(struct perf_file *file)
{
    if (file->mapped)
        munmap((void *)file->mapped, file->size);
    if (file->descriptor >= 0)
        close(file->descriptor);
    g_free(file->name);
}
