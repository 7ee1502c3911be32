/* Plans by address. A plan stays where it is until the cache is cleared. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_PLAN_CACHE_H
#define UNWINDIFF_UNWINDERS_BUILTIN_PLAN_CACHE_H

#include "unwinders/builtin/plan.h"

struct cache_slot {
    uint64_t pc;
    const struct plan *plan; /* NULL in a free slot */
};

struct plan_cache {
    struct cache_slot *slots; /* open addressing, at most half full */
    size_t slot_mask;
    size_t count;
    struct cache_block *blocks;
    size_t size; /* bytes in all */

    const struct plan *recent; /* the last for an exact pc, whose row the next one may share; or NULL */
};

/* Returns false when memory runs out. */
bool plan_cache_init(struct plan_cache *cache);
void plan_cache_deinit(struct plan_cache *cache);
void plan_cache_clear(struct plan_cache *cache);

/* Memory that lasts until the cache is cleared, or NULL. `size` is at most 4 KiB. */
void *plan_cache_allocate(struct plan_cache *cache, size_t size);
/* When memory runs out the plan is simply not remembered. */
void plan_cache_add(struct plan_cache *cache, uint64_t pc, const struct plan *plan);

static inline size_t plan_cache_home(const struct plan_cache *cache, uint64_t pc, unsigned key)
{
    /* Multiplying by 2^64 over the golden ratio spreads neighbouring addresses over the table. */
    return ((4 * pc + key) * UINT64_C(0x9e3779b97f4a7c15) >> 36) & cache->slot_mask;
}

static inline const struct plan *plan_cache_find(const struct plan_cache *cache, uint64_t pc, unsigned key)
{
    for (size_t i = plan_cache_home(cache, pc, key);; i = (i + 1) & cache->slot_mask) {
        const struct cache_slot *slot = &cache->slots[i];

        if (!slot->plan || (slot->pc == pc && slot->plan->key == key))
            return slot->plan;
    }
}

#endif
