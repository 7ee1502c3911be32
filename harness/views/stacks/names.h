/* What a frame has beyond its symbol: inlined functions, lines, and a name where it has no symbol. */
#ifndef UNWINDIFF_HARNESS_VIEWS_STACKS_NAMES_H
#define UNWINDIFF_HARNESS_VIEWS_STACKS_NAMES_H

#include "harness/samples/maps/frame_place.h"
#include "harness/samples/source/debug_info.h"

struct name_options {
    gboolean with_inlined, with_lines;
};

/* Of the code at one address of one file. */
struct names {
    /* For a function without a symbol, the ELF virtual address at which its FDE starts. Otherwise 0. */
    uint64_t start;
    size_t inlined_count;
    /* The inlined functions, innermost first, and then the frame's own, which may lack a name. */
    struct source_frame frames[];
};

struct namer;

/* It keeps each file's DWARF open, so it must not outlive the recording. */
struct namer *namer_create(const struct name_options *options);
void namer_destroy(struct namer *namer);

/* NULL if there is nothing to add to the place. The names live as long as the namer. */
const struct names *namer_find(struct namer *namer, const struct frame_place *place, uint64_t pc,
                               enum frame_kind kind);
/* Lists the files whose DWARF was wanted and could not be had, with message(). */
void namer_warn(const struct namer *namer);

#endif
