/*
 * The share of one unwinder's stacks that reach a verified root, and why the others do not. It needs no
 * reference.
 */
#ifndef UNWINDIFF_HARNESS_CHECK_COMPLETENESS_H
#define UNWINDIFF_HARNESS_CHECK_COMPLETENESS_H

#include <jansson.h>

#include "harness/check/judge/walk.h"

struct completeness;

struct completeness *completeness_create(void);
void completeness_destroy(struct completeness *completeness);
/* `answer` is NULL for a sample of an architecture that we lack. */
void completeness_add(struct completeness *completeness, struct rows *rows, const struct sample *sample,
                      const struct stack *answer);
/* The measured fields of an entry of the results' "completeness". */
json_t *completeness_json(const struct completeness *completeness);

#endif
