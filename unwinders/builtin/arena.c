#include "unwinders/builtin/arena.h"

#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#define SMALL_BLOCK_SIZE 16000
/*
 * In a large program, page faults would cost more than the plans that fill the pages. So an arena that has
 * grown to this size goes on in huge pages, where the kernel has them.
 */
#define LARGE_ARENA_SIZE (256u << 10)
#define HUGE_PAGE_SIZE (2u << 20)

struct arena_block {
    _Alignas(uint64_t) struct arena_block *next;
    void *mapping; /* NULL if the block is from calloc() */
    size_t mapping_size;
};

static struct arena_block *map_huge_block(size_t size)
{
    size_t mapping_size = size + HUGE_PAGE_SIZE;
    uint8_t *mapping = mmap(NULL, mapping_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (mapping == MAP_FAILED)
        return NULL;

    struct arena_block *block = (void *)(mapping + -(uintptr_t)mapping % HUGE_PAGE_SIZE);

    madvise(block, size, MADV_HUGEPAGE);
    *block = (struct arena_block){.mapping = mapping, .mapping_size = mapping_size};
    return block;
}

static bool add_block(struct arena *arena, size_t least_size)
{
    bool is_large = arena->size >= LARGE_ARENA_SIZE;
    size_t size = sizeof(struct arena_block) + least_size;

    size += -size % (is_large ? HUGE_PAGE_SIZE : sizeof(uint64_t));
    if (size < SMALL_BLOCK_SIZE)
        size = SMALL_BLOCK_SIZE;

    struct arena_block *block = is_large ? map_huge_block(size) : calloc(1, size);

    if (!block)
        return false;
    block->next = arena->blocks;
    arena->blocks = block;
    arena->next = (uint8_t *)(block + 1);
    arena->left = size - sizeof *block;
    return true;
}

void *arena_allocate(struct arena *arena, size_t size)
{
    size += -size % sizeof(uint64_t);
    if (size > arena->left && !add_block(arena, size))
        return NULL;
    arena->next += size;
    arena->left -= size;
    arena->size += size;
    return arena->next - size;
}

void arena_deinit(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;

        arena->blocks = block->next;
        if (block->mapping)
            munmap(block->mapping, block->mapping_size);
        else
            free(block);
    }
}
