/* The memory that an adapter can offer its library: a sample's bytes, then those of the mapped files. */
#ifndef UNWINDIFF_UNWINDERS_MEMORY_H
#define UNWINDIFF_UNWINDERS_MEMORY_H

#include "unwinders/cursor.h"
#include "unwinders/unwinder.h"

struct mapped_module {
    struct mapped_module *next;
    struct module_layout layout; /* owns its strings */
    const uint8_t *image;        /* the whole file; NULL if there is none */
    size_t image_size;
    void *attachment; /* the adapter's own; free() releases it with the module */
};

/* All zeroes is empty. Modules stay where they are until memory_clear(). */
struct memory {
    struct mapped_module *modules;
    struct mapped_module *latest;
    const struct snapshot *snapshot; /* the caller sets it for each sample */
    bool has_refused;                /* the caller clears it */
    uint64_t refused_address;        /* the latest read that failed */
};

/* Aborts without memory. */
struct mapped_module *memory_add_module(struct memory *memory, const struct module_layout *layout);
void memory_clear(struct memory *memory);
/* NULL if no module holds the address. */
struct mapped_module *memory_module_at(struct memory *memory, uint64_t address);
/*
 * A part of the module's file, with offsets that count from `offset`. It is empty if the file is too short.
 */
struct cursor memory_file_cursor(const struct mapped_module *module, uint64_t offset, uint64_t size);
/*
 * Copies 1 to 8 bytes to the start of `value`, in the program's byte order, and zeroes the rest. A writable
 * segment reads as it is in the file, not as it was at run time.
 */
bool memory_read(struct memory *memory, uint64_t address, unsigned size, uint64_t *value);

/* Stops the stack with the library's sentence, to which it adds the latest refused read. */
void memory_stop_stack(const struct memory *memory, struct stack *stack, const char *stop,
                       const char *detail);

#endif
