/* Memory that is handed out piece by piece, and given back all at once. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_ARENA_H
#define UNWINDIFF_UNWINDERS_BUILTIN_ARENA_H

#include <stddef.h>
#include <stdint.h>

/* Zero it before the first use. */
struct arena {
    struct arena_block *blocks;
    uint8_t *next;
    size_t left;
    size_t size; /* the bytes that have been handed out */
};

/* Returns zeroed memory that is aligned for a word, or NULL. */
void *arena_allocate(struct arena *arena, size_t size);
void arena_deinit(struct arena *arena);

#endif
