/* Sets of sample numbers: a GArray of struct range, in order and apart. As text, "73-80,95". */
#ifndef UNWINDIFF_HARNESS_RESULTS_RANGES_H
#define UNWINDIFF_HARNESS_RESULTS_RANGES_H

#include <glib.h>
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
/* Each returns a new set. */
GArray *ranges_intersect(const GArray *one, const GArray *other);
GArray *ranges_unite(const GArray *one, const GArray *other);

/* The caller frees the text. */
char *ranges_describe(const GArray *ranges);
/* NULL unless the text, which may be NULL, is a well-formed range list. */
GArray *ranges_parse(const char *text);

#endif
