/*
 * The share of one unwinder's stacks that reach a verified root, and why the others do not. It needs no
 * reference.
 */
#ifndef UNWINDIFF_HARNESS_CHECK_COMPLETENESS_H
#define UNWINDIFF_HARNESS_CHECK_COMPLETENESS_H

#include "harness/check/shortfall.h"
#include "harness/results/results.h"

struct completeness_meter;

struct completeness_meter *completeness_meter_create(void);
void completeness_meter_destroy(struct completeness_meter *meter);
void completeness_meter_add(struct completeness_meter *meter, const struct sample *sample,
                            const struct shortfall *shortfall);
/* Fills in the fields that are measured. */
void completeness_meter_read(const struct completeness_meter *meter, struct completeness *into);

#endif
