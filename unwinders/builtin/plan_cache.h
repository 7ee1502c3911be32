/* Plans by address. A plan stays where it is until the cache is cleared. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_PLAN_CACHE_H
#define UNWINDIFF_UNWINDERS_BUILTIN_PLAN_CACHE_H

#include "unwinders/builtin/arena.h"
#include "unwinders/builtin/plan.h"

struct cache_slot {
    uint64_t pc;
    const struct plan *plan; /* NULL in a free slot */
};

struct cache_table {
    struct cache_slot *slots; /* open addressing, at most half full */
    size_t slot_mask;
    size_t count;
    unsigned shift; /* the low bits of a `pc` that play no part in where it goes */
};

struct plan_cache {
    struct cache_table tables[KEY_COUNT];
    struct cache_table
        rows;           /* the plans that are for a whole row, by the piece of code where they were needed */
    struct arena arena; /* holds the tables, the plans and their details */

    const struct plan *recent; /* the last for an exact pc, whose row the next one may share; or NULL */
};

void plan_cache_init(struct plan_cache *cache);
void plan_cache_deinit(struct plan_cache *cache);
void plan_cache_clear(struct plan_cache *cache);

/* When memory runs out the plan is simply not remembered. */
void plan_cache_add(struct plan_cache *cache, uint64_t pc, unsigned key, const struct plan *plan);

/*
 * A plan for a whole row can be had for the other addresses that it covers, if they are near. An exact pc
 * and a return address share only the plainest plans.
 */
void plan_cache_add_row(struct plan_cache *cache, uint64_t address, const struct plan *plan);
const struct plan *plan_cache_find_row(const struct plan_cache *cache, uint64_t address, unsigned key);

static inline size_t cache_table_home(const struct cache_table *table, uint64_t pc)
{
    /* Multiplying by 2^64 over the golden ratio spreads neighbouring addresses over the table. */
    return (pc * UINT64_C(0x9e3779b97f4a7c15) >> 36) & table->slot_mask;
}

static inline const struct plan *plan_cache_find(const struct plan_cache *cache, uint64_t pc, unsigned key)
{
    const struct cache_table *table = &cache->tables[key];

    for (size_t i = cache_table_home(table, pc);; i = (i + 1) & table->slot_mask) {
        const struct cache_slot *slot = &table->slots[i];

        if (!slot->plan || slot->pc == pc)
            return slot->plan;
    }
}

#endif
