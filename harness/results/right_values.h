/* How much of each sample's answer was right: a run's "right_values" of docs/results.md. */
#ifndef UNWINDIFF_HARNESS_RESULTS_RIGHT_VALUES_H
#define UNWINDIFF_HARNESS_RESULTS_RIGHT_VALUES_H

#include "harness/results/ranges.h"

struct right_values {
    unsigned frames;                    /* from the innermost, up to the first that differs */
    unsigned stack_pointers, registers; /* in the callers among those frames */
    unsigned wrong_registers;           /* in those callers too */
};

/* A table from right values to the samples that have them. g_tree_unref() frees it. */
GTree *right_values_table_new(void);
/* The samples must come in order. One without a right frame is left out. */
void right_values_table_add(GTree *table, uint64_t sample, struct right_values values);
json_t *right_values_table_to_json(GTree *table);

/* Reads a member of that JSON. Returns its samples, or NULL if it is malformed. */
GArray *right_values_from_json(json_t *member, struct right_values *values);

#endif
