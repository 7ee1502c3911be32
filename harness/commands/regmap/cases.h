/* Records the generated program, and puts each of its cases to some unwinders. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REGMAP_CASES_H
#define UNWINDIFF_HARNESS_COMMANDS_REGMAP_CASES_H

#include <jansson.h>

#include "harness/commands/regmap/evidence.h"

/*
 * `unwinders` are as -u takes them and end with NULL, or are NULL for the three and GDB. Returns the
 * "unwinders" of docs/regmap.md.
 */
json_t *cases_run(const struct evidence *evidence, char **unwinders, GError **error);

#endif
