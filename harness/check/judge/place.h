/* The function that a frame is in, named so that it holds across runs and load addresses. */
#ifndef UNWINDIFF_HARNESS_CHECK_JUDGE_PLACE_H
#define UNWINDIFF_HARNESS_CHECK_JUDGE_PLACE_H

#include "harness/check/judge/compare.h"

struct place {
    const struct module *module; /* NULL outside any */
    const char *module_name;     /* "[none]" outside any */
    const char *symbol;          /* NULL without one */
    uint64_t offset;             /* the frame's pc, as an ELF virtual address */
    uint64_t start, size;        /* the function's, likewise; the size is 0 where they are not known */
};

/* `has_row` says that DWARF covers the frame. Only then can an FDE stand in for a missing symbol. */
struct place place_of(const struct address_space *space, const struct frame *frame, bool has_row);
/* The symbol, or the FDE's start, or "?". The caller frees it. */
char *place_function(const struct place *place);

/* The frame that a failure is blamed on. Without a reference, it is the sample's own. */
struct frame blamed_frame(const struct walk_setting *setting, const struct verdict *verdict);
struct place blamed_place(const struct walk_setting *setting, const struct verdict *verdict);

#endif
