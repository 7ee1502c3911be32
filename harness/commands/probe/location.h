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
    /*
     * In memory: from the address, in the order in which the architecture fills a byte. In a value: how many
     * of its bits lie below those of the variable.
     */
    uint64_t bit_offset;
    uint64_t bit_count; /* how many bits of the variable lie here, from the one asked for */
    Dwarf_Die target;
};

/* How far to shift a value right, to get the next `bits` bits of the variable. */
static inline uint64_t probe_value_shift(const struct probe_context *context, const struct probe_place *place,
                                         uint64_t bits)
{
    return place->bit_offset + (context->program->arch->is_big_endian ? place->bit_count - bits : 0);
}

/* Finds the bit at `bit_offset` of a variable. Fails with a PROBE_FAULT. */
bool probe_locate(const struct probe_context *context, Dwarf_Die *variable, uint64_t bit_offset,
                  struct probe_place *place, GError **error);

#endif
