/* Someone else's perf-to-DWARF map, as a plain table. docs/regmap.md has the forms that are read. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REGMAP_MAP_H
#define UNWINDIFF_HARNESS_COMMANDS_REGMAP_MAP_H

#include "harness/commands/regmap/evidence.h"

/* The evidence supplies whichever of a register's name and numbers the map leaves out. */
struct table *map_read(const struct evidence *evidence, const char *path, GError **error);

#endif
