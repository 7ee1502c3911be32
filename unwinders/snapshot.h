/* What a profiler has of a stopped thread: registers, some memory and a few named values. */
#ifndef UNWINDIFF_UNWINDERS_SNAPSHOT_H
#define UNWINDIFF_UNWINDERS_SNAPSHOT_H

#include <stddef.h>

#include "arch/arch.h"
#include "arch/registers.h"

#define MAX_MEMORY_RANGES 32
#define MAX_WITHHELD_RANGES 12
#define MAX_EXTRA_VALUES 8
/*
 * A capture withholds so many bytes below SP: every ABI's red zone, and the slots that an epilogue has
 * popped.
 */
#define BELOW_SP_REACH 320

/* The bits of a saved return address that hold its authentication code. */
#define EXTRA_PAUTH_MASK "pauth_mask"
/* The mode of the instruction at the pc, where an architecture has several. perf does not sample it. */
#define EXTRA_MODE "mode"

struct memory_range {
    uint64_t address;
    uint64_t size;
    const uint8_t *bytes;
};

/* One of those two, or the name of a struct arch_extra. */
struct extra_value {
    const char *name;
    uint64_t value;
};

/* Borrows its bytes and names. */
struct snapshot {
    struct registers registers;
    size_t range_count;
    struct memory_range ranges[MAX_MEMORY_RANGES]; /* the first is the stack from SP up, and may be empty */
    size_t extra_count;
    struct extra_value extras[MAX_EXTRA_VALUES];
    /* Memory that a profiler would lack. A capture keeps it for the judge, and no unwinder is given it. */
    size_t withheld_count;
    struct memory_range withheld[MAX_WITHHELD_RANGES];
};

/* Copies `size` bytes, which may span ranges that touch. Returns false if any of them is missing. */
bool snapshot_read(const struct snapshot *snapshot, uint64_t address, void *into, size_t size);
/* Makes the withheld memory readable. Such a snapshot must never be put to an unwinder. */
void snapshot_add_withheld(struct snapshot *snapshot);
bool snapshot_extra(const struct snapshot *snapshot, const char *name, uint64_t *value);

/* Reads a word in the architecture's size and byte order. The address wraps as the architecture's do. */
static inline bool snapshot_read_word(const struct snapshot *snapshot, const struct arch *arch,
                                      uint64_t address, uint64_t *value)
{
    uint8_t bytes[sizeof *value] = {0};
    bool is_read = snapshot_read(snapshot, arch_word(arch, address), bytes, arch->word_size);

    *value = arch_load_word(arch, bytes);
    return is_read;
}

#endif
