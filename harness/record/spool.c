#include "harness/record/spool.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>
#include <zstd.h>

#include "harness/system/interrupt.h"
#include "harness/system/message.h"

/* Records are compressed in batches of about this size. Only this process reads them. */
#define BATCH_SIZE (1 << 20)
#define COMPRESSION_LEVEL (-1)

enum record_kind {
    RECORD_PROCESS,
    RECORD_MAPPING,
    RECORD_SAMPLE,
    RECORD_ANSWER,
};

struct batch_header {
    size_t size, packed_size;
};

struct spool {
    FILE *file;
    GByteArray *batch, *packed;
    size_t position; /* in the batch, while it is read */
    ZSTD_CCtx *compressor;
    uint64_t sample_count;
    uint32_t pid; /* of the last record */
};

struct spool *spool_create(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "spool-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);

    if (descriptor < 0) {
        set_errno_error(error, "cannot make a file in %s", folder);
        return NULL;
    }
    g_unlink(path);

    struct spool *spool = g_new0(struct spool, 1);

    spool->file = fdopen(descriptor, "w+");
    spool->batch = g_byte_array_new();
    spool->packed = g_byte_array_new();
    spool->compressor = ZSTD_createCCtx();
    return spool;
}

void spool_destroy(struct spool *spool)
{
    if (!spool)
        return;
    fclose(spool->file);
    g_byte_array_unref(spool->batch);
    g_byte_array_unref(spool->packed);
    ZSTD_freeCCtx(spool->compressor);
    g_free(spool);
}

static bool write_batch(struct spool *spool, GError **error)
{
    struct batch_header header = {.size = spool->batch->len};

    g_byte_array_set_size(spool->packed, ZSTD_compressBound(header.size));
    header.packed_size = ZSTD_compressCCtx(spool->compressor, spool->packed->data, spool->packed->len,
                                           spool->batch->data, header.size, COMPRESSION_LEVEL);
    if (ZSTD_isError(header.packed_size))
        return fail(error, "cannot compress the samples: %s", ZSTD_getErrorName(header.packed_size));
    g_byte_array_set_size(spool->batch, 0);
    if (fwrite(&header, sizeof header, 1, spool->file) != 1 ||
        fwrite(spool->packed->data, header.packed_size, 1, spool->file) != 1 || fflush(spool->file) != 0)
        return fail_errno(error, "cannot write the samples");
    return true;
}

static void put(struct spool *spool, const void *bytes, size_t size)
{
    g_byte_array_append(spool->batch, bytes, size);
}

static bool begin_record(struct spool *spool, enum record_kind kind, GError **error)
{
    if (spool->batch->len >= BATCH_SIZE && !write_batch(spool, error))
        return false;
    put(spool, &kind, sizeof kind);
    return true;
}

static const void *take(struct spool *spool, size_t size)
{
    spool->position += size;
    return spool->batch->data + spool->position - size;
}

static void get(struct spool *spool, void *into, size_t size)
{
    memcpy(into, take(spool, size), size);
}

#define FRAME_HEAD_SIZE offsetof(struct frame, registers.value)

static void put_stack(struct spool *spool, const struct stack *stack)
{
    put(spool, stack, offsetof(struct stack, frames));
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        uint64_t values[MAX_REGISTERS];
        size_t count = 0;

        for (uint64_t left = frame->registers.known; left; left &= left - 1)
            values[count++] = frame->registers.value[__builtin_ctzll(left)];
        put(spool, frame, FRAME_HEAD_SIZE);
        put(spool, values, count * sizeof values[0]);
    }
}

static void get_stack(struct spool *spool, struct stack *stack)
{
    get(spool, stack, offsetof(struct stack, frames));
    for (size_t i = 0; i < stack->count; i++) {
        struct frame *frame = &stack->frames[i];

        get(spool, frame, FRAME_HEAD_SIZE);
        for (uint64_t left = frame->registers.known; left; left &= left - 1)
            get(spool, &frame->registers.value[__builtin_ctzll(left)], sizeof(uint64_t));
    }
}

bool spool_add_fork(struct spool *spool, uint32_t pid, uint32_t parent, GError **error)
{
    if (!begin_record(spool, RECORD_PROCESS, error))
        return false;
    put(spool, (uint32_t[]){pid, parent}, 2 * sizeof pid);
    spool->pid = pid;
    return true;
}

static bool set_process(struct spool *spool, uint32_t pid, GError **error)
{
    return pid == spool->pid || spool_add_fork(spool, pid, 0, error);
}

bool spool_add_mapping(struct spool *spool, uint32_t pid, const struct perf_mapping *mapping, GError **error)
{
    if (!set_process(spool, pid, error) || !begin_record(spool, RECORD_MAPPING, error))
        return false;
    put(spool, mapping, sizeof *mapping);
    put(spool, mapping->path, strlen(mapping->path) + 1);
    return true;
}

bool spool_add_sample(struct spool *spool, uint32_t pid, uint32_t tid, const struct snapshot *snapshot,
                      const struct noted_stack *truth, GError **error)
{
    if (!set_process(spool, pid, error) || !begin_record(spool, RECORD_SAMPLE, error))
        return false;
    put(spool, &tid, sizeof tid);
    put(spool, snapshot, sizeof *snapshot);
    for (size_t i = 0; i < snapshot->range_count; i++)
        put(spool, snapshot->ranges[i].bytes, snapshot->ranges[i].size);
    for (size_t i = 0; i < snapshot->withheld_count; i++)
        put(spool, snapshot->withheld[i].bytes, snapshot->withheld[i].size);
    put(spool, truth, offsetof(struct noted_stack, notes));
    put_stack(spool, &truth->stack);
    put(spool, truth->notes, truth->stack.count * sizeof truth->notes[0]);
    spool->sample_count++;
    return true;
}

bool spool_add_answer(struct spool *spool, const char *name, const struct stack *answer, GError **error)
{
    if (!begin_record(spool, RECORD_ANSWER, error))
        return false;
    put(spool, &name, sizeof name);
    put_stack(spool, answer);
    return true;
}

struct drain {
    struct capture_writer *writer;
    uint64_t sample_count;
    struct noted_stack noted;
};

static bool drain_process(struct spool *spool, struct drain *drain, GError **error)
{
    uint32_t pids[2];

    get(spool, pids, sizeof pids);
    return capture_writer_set_process(drain->writer, pids[0], pids[1], error);
}

static bool drain_mapping(struct spool *spool, struct drain *drain, GError **error)
{
    struct perf_mapping mapping;

    get(spool, &mapping, sizeof mapping);
    mapping.path = take(spool, 0);
    take(spool, strlen(mapping.path) + 1);
    return capture_writer_add_mapping(drain->writer, &mapping, error);
}

static bool drain_sample(struct spool *spool, struct drain *drain, GError **error)
{
    struct noted_stack *truth = &drain->noted;
    struct snapshot snapshot;
    uint32_t tid;

    get(spool, &tid, sizeof tid);
    get(spool, &snapshot, sizeof snapshot);
    for (size_t i = 0; i < snapshot.range_count; i++)
        snapshot.ranges[i].bytes = take(spool, snapshot.ranges[i].size);
    for (size_t i = 0; i < snapshot.withheld_count; i++)
        snapshot.withheld[i].bytes = take(spool, snapshot.withheld[i].size);
    get(spool, truth, offsetof(struct noted_stack, notes));
    get_stack(spool, &truth->stack);
    get(spool, truth->notes, truth->stack.count * sizeof truth->notes[0]);
    shadow_settle(&snapshot, truth);
    drain->sample_count++;
    return capture_writer_add_sample(drain->writer, tid, &snapshot, &truth->stack, error);
}

static bool drain_answer(struct spool *spool, struct drain *drain, GError **error)
{
    const char *name;

    get(spool, &name, sizeof name);
    get_stack(spool, &drain->noted.stack);
    return capture_writer_add_answer(drain->writer, name, &drain->noted.stack, error);
}

static bool drain_batch(struct spool *spool, const struct batch_header *header, struct drain *drain,
                        GError **error)
{
    static bool (*const drains[])(struct spool *, struct drain *, GError **) = {
        [RECORD_PROCESS] = drain_process,
        [RECORD_MAPPING] = drain_mapping,
        [RECORD_SAMPLE] = drain_sample,
        [RECORD_ANSWER] = drain_answer,
    };

    g_byte_array_set_size(spool->packed, header->packed_size);
    g_byte_array_set_size(spool->batch, header->size);
    if (fread(spool->packed->data, header->packed_size, 1, spool->file) != 1 ||
        ZSTD_decompress(spool->batch->data, header->size, spool->packed->data, header->packed_size) !=
            header->size)
        return fail(error, "cannot read the samples back from their temporary file");
    for (spool->position = 0; spool->position < header->size;) {
        enum record_kind kind;

        get(spool, &kind, sizeof kind);
        if (!drains[kind](spool, drain, error))
            return false;
    }
    return true;
}

bool spool_drain(struct spool *spool, struct capture_writer *writer, GError **error)
{
    g_autofree struct drain *drain = g_new0(struct drain, 1);
    struct batch_header header;

    drain->writer = writer;
    if (!write_batch(spool, error))
        return false;
    rewind(spool->file);
    while (fread(&header, sizeof header, 1, spool->file) == 1) {
        if (!interrupt_check(error) || !drain_batch(spool, &header, drain, error))
            return false;
        if (progress_due())
            progress_show("writing sample %" PRIu64 " of %" PRIu64, drain->sample_count, spool->sample_count);
    }
    return !ferror(spool->file) ||
           fail_errno(error, "cannot read the samples back from their temporary file");
}
