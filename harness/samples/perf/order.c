#include "harness/samples/perf/order.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "harness/system/message.h"
#include "harness/system/sort.h"

/* Beyond this, copies of waiting records go to a temporary file. Those in a mapped file need no copy. */
#define MAX_BYTES_IN_MEMORY (32 << 20)
/* Beyond these, the older half is let go without waiting for its round. */
#define MAX_WAITING_RECORDS (1 << 19)
#define MAX_SPILLED_BYTES (UINT64_C(2) << 30)
/* The fields of a sample, and the innermost frames of its stack. */
#define PREFETCHED_SIZE 1280

struct waiting_record {
    uint64_t time;
    uint8_t *bytes;  /* NULL if they are on disk */
    uint64_t offset; /* in the temporary file if spilled, and otherwise in the recording */
    uint16_t size;
    bool is_spilled;
};

struct perf_order {
    struct perf_file *file;
    GArray *records; /* those from `next` to `ready` are sorted, and may be taken */
    size_t next, ready;
    uint64_t latest_time, latest_time_of_last_round;
    size_t bytes_in_memory;
    int spill;
    uint64_t spill_end, spilled_bytes;
    uint8_t *taken;
};

struct perf_order *perf_order_create(struct perf_file *file)
{
    struct perf_order *order = g_new(struct perf_order, 1);

    *order = (struct perf_order){
        .file = file,
        .records = g_array_new(FALSE, FALSE, sizeof(struct waiting_record)),
        .spill = -1,
    };
    return order;
}

static struct waiting_record *record_at(const struct perf_order *order, size_t index)
{
    return &g_array_index(order->records, struct waiting_record, index);
}

void perf_order_destroy(struct perf_order *order)
{
    if (!order)
        return;
    for (size_t i = order->next; i < order->records->len; i++)
        g_free(record_at(order, i)->bytes);
    if (order->spill >= 0)
        close(order->spill);
    g_array_unref(order->records);
    g_free(order->taken);
    g_free(order);
}

static int compare_times(const void *left, const void *right)
{
    const struct waiting_record *first = left, *second = right;

    return (first->time > second->time) - (first->time < second->time);
}

static void sort_waiting(struct perf_order *order)
{
    g_array_remove_range(order->records, 0, order->next);
    sort_unless_sorted(order->records, compare_times);
    order->next = order->ready = 0;
}

void perf_order_end_round(struct perf_order *order)
{
    sort_waiting(order);
    while (order->ready < order->records->len &&
           record_at(order, order->ready)->time <= order->latest_time_of_last_round)
        order->ready++;
    order->latest_time_of_last_round = order->latest_time;
}

void perf_order_release_all(struct perf_order *order)
{
    sort_waiting(order);
    order->ready = order->records->len;
}

static bool spill(struct perf_order *order, const uint8_t *bytes, struct waiting_record *waiting,
                  GError **error)
{
    if (order->spill < 0) {
        g_autofree char *path = g_build_filename(g_get_tmp_dir(), "unwindiff-XXXXXX", NULL);

        order->spill = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
        if (order->spill >= 0)
            g_unlink(path);
    }
    if (order->spilled_bytes == 0)
        order->spill_end = 0;
    if (order->spill < 0 || pwrite(order->spill, bytes, waiting->size, order->spill_end) != waiting->size)
        return fail_errno(error, "cannot sort %s by time in a temporary file in %s", order->file->name,
                          g_get_tmp_dir());
    waiting->is_spilled = true;
    waiting->offset = order->spill_end;
    order->spill_end += waiting->size;
    order->spilled_bytes += waiting->size;
    return true;
}

bool perf_order_add(struct perf_order *order, const struct perf_raw_record *record, uint64_t time,
                    GError **error)
{
    struct waiting_record waiting = {.time = time, .offset = record->offset, .size = record->header.size};
    bool needs_copy = record->is_expanded || !order->file->mapped;

    if (needs_copy && order->bytes_in_memory < MAX_BYTES_IN_MEMORY) {
        waiting.bytes = g_memdup2(record->bytes, waiting.size);
        order->bytes_in_memory += waiting.size;
    } else if (needs_copy && !spill(order, record->bytes, &waiting, error)) {
        return false;
    }
    g_array_append_val(order->records, waiting);
    order->latest_time = MAX(order->latest_time, time);
    if (order->records->len - order->next > MAX_WAITING_RECORDS || order->spilled_bytes > MAX_SPILLED_BYTES) {
        sort_waiting(order);
        order->ready = order->records->len / 2;
    }
    return true;
}

bool perf_order_is_ready(const struct perf_order *order)
{
    return order->next < order->ready;
}

uint64_t perf_order_next_time(const struct perf_order *order)
{
    return record_at(order, order->next)->time;
}

static bool read_back(struct perf_order *order, const struct waiting_record *waiting, GError **error)
{
    order->taken = g_malloc(waiting->size);
    if (pread(order->spill, order->taken, waiting->size, waiting->offset) != waiting->size)
        return fail_errno(error, "cannot read a temporary file in %s", g_get_tmp_dir());
    /* Gives back the disk space, where the file system can. */
    fallocate(order->spill, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, waiting->offset, waiting->size);
    order->spilled_bytes -= waiting->size;
    return true;
}

/* An unwinder reads a few words of each stack, one after the other, and would wait for memory at each. */
static void prefetch_next(const struct perf_order *order)
{
    const struct waiting_record *next = perf_order_is_ready(order) ? record_at(order, order->next) : NULL;

    if (next && !next->bytes && !next->is_spilled)
        perf_file_prefetch(order->file, next->offset, MIN(next->size, PREFETCHED_SIZE));
}

bool perf_order_take(struct perf_order *order, struct perf_raw_record *record, GError **error)
{
    const struct waiting_record *waiting = record_at(order, order->next++);

    g_free(order->taken);
    order->taken = waiting->bytes;
    if (waiting->bytes)
        order->bytes_in_memory -= waiting->size;
    else if (!waiting->is_spilled)
        perf_file_use(order->file, waiting->offset, waiting->size);
    else if (!read_back(order, waiting, error))
        return false;
    prefetch_next(order);
    *record = (struct perf_raw_record){
        .bytes = order->taken ? order->taken : order->file->mapped + waiting->offset,
        .offset = waiting->offset,
    };
    record->is_big_endian = order->file->is_big_endian;
    record->header = perf_load_header(record->bytes, record->is_big_endian);
    record->header.size = waiting->size;
    return true;
}
