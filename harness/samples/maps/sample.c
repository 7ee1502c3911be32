#include "harness/samples/maps/sample.h"

static size_t size_of_ranges(const struct memory_range *ranges, size_t count)
{
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += ranges[i].size;
    return size;
}

static void *append(uint8_t **next, const void *bytes, size_t size)
{
    *next += size;
    return size ? memcpy(*next - size, bytes, size) : *next;
}

static void append_ranges(uint8_t **next, struct memory_range *ranges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ranges[i].bytes = append(next, ranges[i].bytes, ranges[i].size);
}

struct sample *sample_copy(const struct sample *sample)
{
    const struct snapshot *snapshot = &sample->snapshot;
    size_t chain_size = sample->kernel_frame_count * sizeof *sample->kernel_frames;
    size_t user_chain_size = sample->recorded_frame_count * sizeof *sample->recorded_frames;
    size_t size = sizeof *sample + chain_size + user_chain_size +
                  size_of_ranges(snapshot->ranges, snapshot->range_count) +
                  size_of_ranges(snapshot->withheld, snapshot->withheld_count);

    for (size_t i = 0; i < snapshot->extra_count; i++)
        size += strlen(snapshot->extras[i].name) + 1;

    uint8_t *next = g_malloc(size);
    struct sample *copy = append(&next, sample, sizeof *sample);

    copy->kernel_frames = append(&next, sample->kernel_frames, chain_size);
    copy->recorded_frames = append(&next, sample->recorded_frames, user_chain_size);
    append_ranges(&next, copy->snapshot.ranges, snapshot->range_count);
    append_ranges(&next, copy->snapshot.withheld, snapshot->withheld_count);
    for (size_t i = 0; i < snapshot->extra_count; i++)
        copy->snapshot.extras[i].name =
            append(&next, snapshot->extras[i].name, strlen(snapshot->extras[i].name) + 1);
    return copy;
}
