#include "harness/record/plugin/mirror.h"

#include "harness/record/events/equal_suffix.h"

bool mirror_can_hold(struct guest *guest, uint64_t sp, uint64_t end)
{
    uint64_t size = end - sp + MIRRORED_BELOW_SP;

    return sp <= end && size <= MIRROR_BYTES && guest_readable(guest, end - size, size) == size;
}

size_t mirror_update(struct mirror *mirror, struct guest *guest, uint64_t sp, uint64_t end, uint8_t *into)
{
    size_t size = end - sp + MIRRORED_BELOW_SP;
    const uint8_t *stack_end = guest_pointer(guest, end);
    uint8_t *mirror_end = mirror->bytes + MIRROR_BYTES;
    size_t changed = size - equal_suffix(stack_end, mirror_end, MIN(size, mirror->size));

    /* The stack is read once, since another thread may be writing to it. */
    memcpy(into, stack_end - size, changed);
    memcpy(mirror_end - size, into, changed);
    mirror->size = size;
    return changed;
}
