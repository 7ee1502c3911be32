#include "unwinders/snapshot.h"

#include <string.h>

static const struct memory_range *range_at(const struct snapshot *snapshot, uint64_t address)
{
    for (size_t i = 0; i < snapshot->range_count; i++)
        if (address - snapshot->ranges[i].address < snapshot->ranges[i].size)
            return &snapshot->ranges[i];
    return NULL;
}

bool snapshot_read(const struct snapshot *snapshot, uint64_t address, void *into, size_t size)
{
    uint8_t *next = into;

    while (size) {
        const struct memory_range *range = range_at(snapshot, address);

        if (!range)
            return false;

        uint64_t offset = address - range->address;
        size_t part = range->size - offset < size ? range->size - offset : size;

        memcpy(next, range->bytes + offset, part);
        next += part;
        address += part;
        size -= part;
    }
    return true;
}

void snapshot_add_withheld(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->withheld_count && snapshot->range_count < MAX_MEMORY_RANGES; i++)
        snapshot->ranges[snapshot->range_count++] = snapshot->withheld[i];
}

bool snapshot_extra(const struct snapshot *snapshot, const char *name, uint64_t *value)
{
    for (size_t i = 0; i < snapshot->extra_count; i++) {
        if (strcmp(snapshot->extras[i].name, name) == 0) {
            *value = snapshot->extras[i].value;
            return true;
        }
    }
    return false;
}
