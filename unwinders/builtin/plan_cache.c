#include "unwinders/builtin/plan_cache.h"

#define FIRST_SLOT_COUNT 256
/* Rows are filed under aligned pieces of code. A row's `pc` is the piece's number and two offsets in it. */
#define PIECE_BITS 11
#define PIECE_MASK ((UINT64_C(1) << PIECE_BITS) - 1)

void plan_cache_init(struct plan_cache *cache)
{
    /* A table of one slot grows before anything is put in it. */
    static const struct cache_slot free_slot;

    *cache = (struct plan_cache){0};
    for (size_t key = 0; key < KEY_COUNT; key++)
        cache->tables[key].slots = (struct cache_slot *)&free_slot;
    cache->rows = (struct cache_table){.slots = (struct cache_slot *)&free_slot, .shift = 2 * PIECE_BITS};
}

void plan_cache_deinit(struct plan_cache *cache)
{
    arena_deinit(&cache->arena);
}

void plan_cache_clear(struct plan_cache *cache)
{
    plan_cache_deinit(cache);
    plan_cache_init(cache);
}

static void place(struct cache_table *table, struct cache_slot slot)
{
    size_t i = cache_table_home(table, slot.pc >> table->shift);

    while (table->slots[i].plan)
        i = (i + 1) & table->slot_mask;
    table->slots[i] = slot;
}

static bool grow(struct arena *arena, struct cache_table *table)
{
    struct cache_table old = *table;
    size_t slot_count = old.count ? 4 * (old.slot_mask + 1) : FIRST_SLOT_COUNT;
    struct cache_slot *larger = arena_allocate(arena, slot_count * sizeof *larger);

    if (!larger)
        return false;
    table->slots = larger;
    table->slot_mask = slot_count - 1;
    for (size_t i = 0; i <= old.slot_mask; i++)
        if (old.slots[i].plan)
            place(table, old.slots[i]);
    return true;
}

static void add(struct arena *arena, struct cache_table *table, struct cache_slot slot)
{
    if (2 * table->count >= table->slot_mask && !grow(arena, table))
        return;
    place(table, slot);
    table->count++;
}

void plan_cache_add(struct plan_cache *cache, uint64_t pc, unsigned key, const struct plan *plan)
{
    add(&cache->arena, &cache->tables[key], (struct cache_slot){pc, plan});
}

static uint64_t row_key(uint64_t first, uint64_t last)
{
    return first << PIECE_BITS | (last & PIECE_MASK);
}

void plan_cache_add_row(struct plan_cache *cache, uint64_t address, const struct plan *plan)
{
    uint64_t first = address & ~PIECE_MASK, last = address | PIECE_MASK;

    first = plan->start > first ? plan->start : first;
    last = plan_covers(plan, last) ? last : plan->start + plan->size - 1;
    add(&cache->arena, &cache->rows, (struct cache_slot){row_key(first, last), plan});
}

const struct plan *plan_cache_find_row(const struct plan_cache *cache, uint64_t address, unsigned key)
{
    const struct cache_table *table = &cache->rows;
    uint64_t wanted = row_key(address, address) >> PIECE_BITS;

    for (size_t i = cache_table_home(table, wanted >> PIECE_BITS); table->slots[i].plan;
         i = (i + 1) & table->slot_mask) {
        const struct cache_slot *slot = &table->slots[i];
        uint64_t first = slot->pc >> PIECE_BITS;

        /* The slot lacks the highest bits of the address, so the plan has the last word. */
        if (wanted - first <= ((slot->pc - first) & PIECE_MASK) && plan_covers(slot->plan, address) &&
            (slot->plan->key == key || slot->plan->shortcut.suits_any_pc))
            return slot->plan;
    }
    return NULL;
}
