/* The modules of one process at the time of the current sample. Only those with code are listed. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_ADDRESS_SPACE_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_ADDRESS_SPACE_H

#include "harness/samples/maps/module.h"

struct address_space {
    uint64_t id; /* never reused within a recording, and a new one after fork and exec */
    /* Changes when a module goes or changes. While it stays the same, `modules` only grows at its end. */
    uint64_t generation;
    GPtrArray *modules; /* of const struct module, which never overlap */
    GPtrArray *modules_by_address;
};

/*
 * NULL if no module holds the address. Where something was mapped over a part of a file, the module's start
 * and end leave that part out, though its segments do not.
 */
const struct module *address_space_find(const struct address_space *space, uint64_t address);
/* The bits above those of every module's addresses and of the stack pointer. */
uint64_t address_space_unused_bits(const struct address_space *space, uint64_t stack_pointer);

#endif
