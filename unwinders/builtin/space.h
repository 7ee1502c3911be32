/* One process: its architecture, its executable mappings and what has been compiled for them. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_SPACE_H
#define UNWINDIFF_UNWINDERS_BUILTIN_SPACE_H

#include "arch/frames.h"
#include "unwinders/builtin/object_file.h"
#include "unwinders/builtin/plan_cache.h"

struct mapping {
    enum unwindiff_mapping_kind kind;
    uint64_t start, end;
    uint64_t file_offset;
    struct object_file *file; /* NULL for anonymous and missing ones */
    bool has_bias;
    uint64_t bias;
};

/* What the hot loops need of the register table. A role that no register has is NO_REGISTER. */
struct register_roles {
    unsigned pc, sp, frame_pointer, link;
    uint64_t all, callee_saved;
};

/* Those that a function must hand back as it got them, or return through. */
static inline uint64_t preserved_registers(const struct register_roles *roles)
{
    return roles->callee_saved | register_bit(roles->link);
}

static inline unsigned usual_return_column(const struct register_roles *roles)
{
    return roles->link == NO_REGISTER ? roles->pc : roles->link;
}

/* What may be asked besides the tables. sources.h has their functions. */
enum row_source {
    FROM_SIGNAL_FRAME = 1,
    FROM_OUTERMOST_CODE = 2,
    FROM_CODE = 4,
    FROM_CONVENTION = 8,
    FROM_ALL_SOURCES = 15,
};

struct unwindiff_space {
    const struct arch *arch;
    const struct arch_frames *frames;
    struct register_roles roles;
    unsigned sources; /* a set of enum row_source */
    unsigned tables;  /* a set of enum unwindiff_tables, of those that the architecture has */
    size_t cache_limit;
    struct plan_cache cache;

    struct mapping *mappings; /* in order of address */
    size_t mapping_count, mapping_capacity;
    struct object_file *files;
    uint64_t address_mask; /* the low bits that suffice for every address of code */

    struct fde fde; /* the last one read, for its CIE */
    char detail[DETAIL_SIZE];
};

/* Opens the mapping's file, if it has one, and settles its bias. NULL if no mapping holds the address. */
const struct mapping *space_mapping_at(struct unwindiff_space *space, uint64_t address);

static inline const struct plan *space_plan(struct unwindiff_space *space, uint64_t pc, unsigned key)
{
    const struct plan *plan = key == KEY_INTERRUPTED ? plan_cache_find_row(&space->cache, pc, key) : NULL;

    if (!plan)
        plan = plan_cache_find(&space->cache, pc, key);

    return plan ? plan : plan_compile(space, pc, key);
}

#endif
