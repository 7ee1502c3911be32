/* Functions' instructions, from objdump. Addresses are ELF virtual addresses. */
#ifndef UNWINDIFF_HARNESS_DISASSEMBLY_LISTINGS_H
#define UNWINDIFF_HARNESS_DISASSEMBLY_LISTINGS_H

#include <glib.h>
#include <jansson.h>

#include "arch/arch.h"

struct listing {
    uint64_t start, end;
    json_t *lines; /* the caller's array, which gets an [offset from start, text] for each instruction */
};

/* Sorts `listings`, an array of struct listing, and fills them. Neighbours share one run of objdump. */
bool listings_fill(const struct arch *arch, const char *path, GArray *listings, GError **error);

#endif
