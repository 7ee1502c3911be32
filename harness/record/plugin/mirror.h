/* What the harness has been sent of a thread's stack. */
#ifndef UNWINDIFF_HARNESS_RECORD_PLUGIN_MIRROR_H
#define UNWINDIFF_HARNESS_RECORD_PLUGIN_MIRROR_H

#include "harness/record/events/channel.h"
#include "harness/record/plugin/guest.h"

struct mirror {
    size_t size; /* the harness has so many of the last bytes */
    uint8_t bytes[MIRROR_BYTES];
};

/* Whether the stack up to `end`, which must always be the same, fits the mirror and can be read. */
bool mirror_can_hold(struct guest *guest, uint64_t sp, uint64_t end);
/* Copies the part of such a stack that has changed, and returns its size. */
size_t mirror_update(struct mirror *mirror, struct guest *guest, uint64_t sp, uint64_t end, uint8_t *into);

#endif
