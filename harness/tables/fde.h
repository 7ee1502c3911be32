/* What libdw does not tell of an FDE. It is read through the search table, so a file without one has none. */
#ifndef UNWINDIFF_HARNESS_TABLES_FDE_H
#define UNWINDIFF_HARNESS_TABLES_FDE_H

#include "harness/samples/maps/module.h"

/* All three are run-time values. */
struct fde {
    uint64_t address;     /* of the entry itself */
    uint64_t start, size; /* of the code that it covers */
};

/* Some FDE must cover the address. */
bool fde_find(const struct module *module, uint64_t address, struct fde *fde);
/* Whether any of its instructions is DW_CFA_AARCH64_negate_ra_state. */
bool fde_signs_return_address(const struct module *module, const struct fde *fde);

#endif
