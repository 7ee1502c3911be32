/* Holds a table against the evidence. This runs nothing, so any number of tables can share one gathering. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REGMAP_REVIEW_H
#define UNWINDIFF_HARNESS_COMMANDS_REGMAP_REVIEW_H

#include <jansson.h>

#include "harness/commands/regmap/evidence.h"

/* One element of "tables" in docs/regmap.md. The table is right if its "faults" are empty. */
json_t *review_table(const struct evidence *evidence, const struct table *table);

/* The key of a column in that JSON. */
const char *column_key(enum column column);

#endif
