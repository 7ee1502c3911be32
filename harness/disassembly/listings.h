/* Functions' instructions, from objdump. Addresses are ELF virtual addresses. */
#ifndef UNWINDIFF_HARNESS_DISASSEMBLY_LISTINGS_H
#define UNWINDIFF_HARNESS_DISASSEMBLY_LISTINGS_H

#include "harness/disassembly/disassembly.h"

struct listing {
    uint64_t start, end;
    GArray *lines; /* the caller's, from instruction_texts_new() */
};

/* Sorts `listings`, an array of struct listing, and fills them. Neighbours share one run of objdump. */
bool listings_fill(const struct arch *arch, const char *path, GArray *listings, GError **error);

#endif
