#include "harness/check/subjects/adapter_spaces.h"

static bool holds(const struct space_slot *slot, const struct address_space *space)
{
    return slot->last_use && slot->id == space->id;
}

static uint32_t choose_slot(const struct space_table *table, const struct address_space *space)
{
    uint32_t oldest = 0;

    if (holds(&table->slots[table->latest], space))
        return table->latest;
    for (uint32_t i = 0; i < PROTOCOL_MAX_SPACES; i++) {
        if (holds(&table->slots[i], space))
            return i;
        if (table->slots[i].last_use < table->slots[oldest].last_use)
            oldest = i;
    }
    return oldest;
}

struct space_update space_table_update(struct space_table *table, const struct address_space *space)
{
    struct space_update update = {.slot = choose_slot(table, space)};
    struct space_slot *slot = &table->slots[update.slot];

    if (!holds(slot, space)) {
        update.finish = slot->last_use != 0;
        update.prepare = true;
    } else if (slot->generation != space->generation) {
        update.flush = true;
    } else {
        update.first_new_module = slot->module_count;
    }
    *slot = (struct space_slot){.last_use = ++table->clock,
                                .id = space->id,
                                .generation = space->generation,
                                .module_count = space->modules->len};
    table->latest = update.slot;
    return update;
}

uint64_t space_table_module_count(const struct space_table *table)
{
    uint64_t count = 0;

    for (uint32_t i = 0; i < PROTOCOL_MAX_SPACES; i++)
        count += table->slots[i].module_count;
    return count;
}
