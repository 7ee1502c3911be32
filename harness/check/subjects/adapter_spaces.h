/* What an unwinder has been told about the address spaces, and so what it must be told before a sample. */
#ifndef UNWINDIFF_HARNESS_CHECK_SUBJECTS_ADAPTER_SPACES_H
#define UNWINDIFF_HARNESS_CHECK_SUBJECTS_ADAPTER_SPACES_H

#include "harness/samples/maps/address_space.h"
#include "unwinders/protocol.h"

struct space_slot {
    uint64_t last_use; /* 0 for a free slot */
    uint64_t id;
    uint64_t generation;
    guint module_count;
};

/* All zeroes is an unwinder that has been told nothing. */
struct space_table {
    uint64_t clock;
    uint32_t latest;
    struct space_slot slots[PROTOCOL_MAX_SPACES];
};

/* The steps, in their order, that bring the unwinder up to date. */
struct space_update {
    uint32_t slot;
    bool finish; /* the slot holds the space that has gone unused for longest */
    bool prepare;
    bool flush;
    guint first_new_module;
};

/* The caller must carry the update out. */
struct space_update space_table_update(struct space_table *table, const struct address_space *space);
/* In all the spaces that the unwinder holds. */
uint64_t space_table_module_count(const struct space_table *table);

#endif
