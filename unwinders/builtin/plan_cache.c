#include "unwinders/builtin/plan_cache.h"

#include <stdlib.h>

#define FIRST_SLOT_COUNT 512
#define BLOCK_SIZE 16000

struct cache_block {
    struct cache_block *next;
    size_t used;
    _Alignas(uint64_t) uint8_t bytes[BLOCK_SIZE];
};

bool plan_cache_init(struct plan_cache *cache)
{
    *cache = (struct plan_cache){
        .slots = calloc(FIRST_SLOT_COUNT, sizeof *cache->slots),
        .slot_mask = FIRST_SLOT_COUNT - 1,
        .size = FIRST_SLOT_COUNT * sizeof *cache->slots,
    };
    return cache->slots;
}

void plan_cache_deinit(struct plan_cache *cache)
{
    while (cache->blocks) {
        struct cache_block *block = cache->blocks;

        cache->blocks = block->next;
        free(block);
    }
    free(cache->slots);
}

void plan_cache_clear(struct plan_cache *cache)
{
    struct plan_cache fresh;

    if (plan_cache_init(&fresh)) {
        plan_cache_deinit(cache);
        *cache = fresh;
        return;
    }
    /* With no memory for a new table, forget the plans but keep their space. */
    memset(cache->slots, 0, (cache->slot_mask + 1) * sizeof *cache->slots);
    cache->count = 0;
    cache->recent = NULL;
}

void *plan_cache_allocate(struct plan_cache *cache, size_t size)
{
    struct cache_block *block = cache->blocks;

    size += -size % sizeof(uint64_t);
    if (!block || size > BLOCK_SIZE - block->used) {
        block = malloc(sizeof *block);
        if (!block)
            return NULL;
        block->next = cache->blocks;
        block->used = 0;
        cache->blocks = block;
        cache->size += sizeof *block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

static void place(struct plan_cache *cache, struct cache_slot slot)
{
    size_t i = plan_cache_home(cache, slot.pc, slot.plan->key);

    while (cache->slots[i].plan)
        i = (i + 1) & cache->slot_mask;
    cache->slots[i] = slot;
}

static bool grow(struct plan_cache *cache)
{
    size_t old_count = cache->slot_mask + 1;
    struct cache_slot *old = cache->slots;
    struct cache_slot *larger = calloc(2 * old_count, sizeof *larger);

    if (!larger)
        return false;
    cache->slots = larger;
    cache->slot_mask = 2 * old_count - 1;
    cache->size += old_count * sizeof *larger;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].plan)
            place(cache, old[i]);
    free(old);
    return true;
}

void plan_cache_add(struct plan_cache *cache, uint64_t pc, const struct plan *plan)
{
    if (2 * cache->count > cache->slot_mask && !grow(cache))
        return;
    place(cache, (struct cache_slot){pc, plan});
    cache->count++;
}
