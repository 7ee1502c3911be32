/* Where each bit of a variable is (DWARF 5, section 2.6). One piece may be known while another is lost. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_PROBE_LOCATION_H
#define UNWINDIFF_HARNESS_COMMANDS_PROBE_LOCATION_H

#include "harness/commands/probe/context.h"

enum probe_place_kind {
    PLACE_MEMORY,  /* the term is an address */
    PLACE_VALUE,   /* the term is the bits themselves: a register, a constant or a computed value */
    PLACE_POINTER, /* a pointer that exists only in the source; the addend is its offset into `target` */
};

struct probe_place {
    enum probe_place_kind kind;
    struct probe_term term;
    uint64_t bit_offset; /* from the address, or from the value's lowest bit */
    uint64_t bit_count;  /* how many bits of the variable lie here, from the one asked for */
    Dwarf_Die target;
};

/* Finds the bit at `bit_offset` of a variable. Fails with a PROBE_FAULT. */
bool probe_locate(const struct probe_context *context, Dwarf_Die *variable, uint64_t bit_offset,
                  struct probe_place *place, GError **error);

#endif
