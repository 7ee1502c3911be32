/* The results of `regmap` for a terminal, rendered from their JSON. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REGMAP_PRINT_H
#define UNWINDIFF_HARNESS_COMMANDS_REGMAP_PRINT_H

#include <jansson.h>

void regmap_print(const json_t *results);

#endif
