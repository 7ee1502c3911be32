/* Sets of sample numbers: a GArray of struct range, in order and apart. In JSON, "73-80,95". */
#ifndef UNWINDIFF_HARNESS_RESULTS_RANGES_H
#define UNWINDIFF_HARNESS_RESULTS_RANGES_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t first, last;
};

GArray *ranges_new(void);
/* The numbers must not be below any that the set has. */
void ranges_add(GArray *ranges, uint64_t first, uint64_t last);
uint64_t ranges_count(const GArray *ranges);
bool ranges_contain(const GArray *ranges, uint64_t number);

json_t *ranges_to_json(const GArray *ranges);
/* NULL unless the value is a well-formed range list. */
GArray *ranges_from_json(const json_t *value);

#endif
