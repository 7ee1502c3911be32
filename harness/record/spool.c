#include "harness/record/spool.h"

#include "harness/record/spool_coding.h"
#include "harness/record/spool_file.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"

/* Records are compressed in batches of about this size. Only this process reads them. */
#define BATCH_SIZE (1 << 18)

enum record_kind {
    RECORD_PROCESS,
    RECORD_MAPPING,
    RECORD_SAMPLE,
    RECORD_ANSWER,
};

struct spool {
    struct spool_file *file;
    GByteArray *batch;
    struct sample_coder *coder;
    uint64_t sample_count;
    uint32_t pid; /* of the last record */
};

struct spool *spool_create(const char *folder, GError **error)
{
    struct spool_file *file = spool_file_create(folder, error);

    return file ? g_memdup2(&(struct spool){file, g_byte_array_new(), .coder = sample_coder_create()},
                            sizeof(struct spool))
                : NULL;
}

void spool_destroy(struct spool *spool)
{
    if (!spool)
        return;
    spool_file_destroy(spool->file);
    g_byte_array_unref(spool->batch);
    g_free(spool->coder);
    g_free(spool);
}

int spool_shortage(const struct spool *spool)
{
    return spool_file_shortage(spool->file);
}

static bool write_batch(struct spool *spool, GError **error)
{
    bool is_written = spool_file_write(spool->file, spool->batch->data, spool->batch->len, error);

    g_byte_array_set_size(spool->batch, 0);
    return is_written;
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
    spool_put_sample(spool->batch, spool->coder, snapshot, truth);
    spool->sample_count++;
    return true;
}

bool spool_add_answer(struct spool *spool, const char *name, const struct stack *answer, GError **error)
{
    if (!begin_record(spool, RECORD_ANSWER, error))
        return false;
    put(spool, &name, sizeof name);
    spool_put_stack(spool->batch, answer);
    return true;
}

struct drain {
    struct capture_writer *writer;
    struct sample_coder *coder;
    const uint8_t *next; /* in the batch */
    uint64_t sample_count;
    struct snapshot snapshot;
    struct noted_stack noted;
};

static bool drain_process(struct drain *drain, GError **error)
{
    uint32_t pids[2];

    spool_get(&drain->next, pids, sizeof pids);
    return capture_writer_set_process(drain->writer, pids[0], pids[1], error);
}

static bool drain_mapping(struct drain *drain, GError **error)
{
    struct perf_mapping mapping;

    spool_get(&drain->next, &mapping, sizeof mapping);
    mapping.path = (const char *)drain->next;
    drain->next += strlen(mapping.path) + 1;
    return capture_writer_add_mapping(drain->writer, &mapping, error);
}

static bool drain_sample(struct drain *drain, GError **error)
{
    uint32_t tid;

    spool_get(&drain->next, &tid, sizeof tid);
    spool_get_sample(&drain->next, drain->coder, &drain->snapshot, &drain->noted);
    shadow_settle(&drain->snapshot, &drain->noted);
    drain->sample_count++;
    return capture_writer_add_sample(drain->writer, tid, &drain->snapshot, &drain->noted.stack, error);
}

static bool drain_answer(struct drain *drain, GError **error)
{
    const char *name;

    spool_get(&drain->next, &name, sizeof name);
    spool_get_stack(&drain->next, &drain->noted.stack);
    return capture_writer_add_answer(drain->writer, name, &drain->noted.stack, error);
}

static bool drain_batch(const GByteArray *batch, struct drain *drain, GError **error)
{
    static bool (*const drains[])(struct drain *, GError **) = {
        [RECORD_PROCESS] = drain_process,
        [RECORD_MAPPING] = drain_mapping,
        [RECORD_SAMPLE] = drain_sample,
        [RECORD_ANSWER] = drain_answer,
    };

    for (drain->next = batch->data; drain->next < batch->data + batch->len;) {
        enum record_kind kind;

        spool_get(&drain->next, &kind, sizeof kind);
        if (!drains[kind](drain, error))
            return false;
    }
    return true;
}

bool spool_drain(struct spool *spool, struct capture_writer *writer, GError **error)
{
    g_autofree struct drain *drain = g_new0(struct drain, 1);
    g_autofree struct sample_coder *coder = sample_coder_create();

    drain->writer = writer;
    drain->coder = coder;
    if (!write_batch(spool, error) || !spool_file_rewind(spool->file, error))
        return false;
    while (interrupt_check(error) && spool_file_read(spool->file, spool->batch, error)) {
        if (!spool->batch->len)
            return true;
        if (!drain_batch(spool->batch, drain, error))
            return false;
        if (progress_due())
            progress_show("writing sample %" PRIu64 " of %" PRIu64, drain->sample_count, spool->sample_count);
    }
    return false;
}
