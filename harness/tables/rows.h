/* The tables of a recording's modules, by run-time address. */
#ifndef UNWINDIFF_HARNESS_TABLES_ROWS_H
#define UNWINDIFF_HARNESS_TABLES_ROWS_H

#include "harness/samples/maps/module.h"
#include "harness/tables/tables.h"

/* Keeps the tables of each file open, so it must not outlive the recording. */
struct rows;

struct rows *rows_create(void);
void rows_destroy(struct rows *rows);

/* The module must be an ELF file. */
struct tables *rows_tables_of(struct rows *rows, const struct arch *arch, const struct module *module);
/* NULL where no table of these kinds covers the address. The module may be NULL. */
const struct row *rows_find(struct rows *rows, unsigned kinds, const struct arch *arch,
                            const struct module *module, uint64_t address);

#endif
