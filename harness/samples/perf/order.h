/*
 * Puts records in time order, in bounded memory.
 *
 * perf empties each CPU's buffer in turn, and marks the end of each round. Whatever it reads two rounds
 * later happened after all that it has read now, so that much can be sorted and let go.
 */
#ifndef UNWINDIFF_HARNESS_SAMPLES_PERF_ORDER_H
#define UNWINDIFF_HARNESS_SAMPLES_PERF_ORDER_H

#include "harness/samples/perf/stream.h"

struct perf_order;

/* The file must outlive the order. */
struct perf_order *perf_order_create(struct perf_file *file);
void perf_order_destroy(struct perf_order *order);

/* These three may be called only while no record is ready. Records with one time keep their order. */
bool perf_order_add(struct perf_order *order, const struct perf_raw_record *record, uint64_t time,
                    GError **error);
void perf_order_end_round(struct perf_order *order);
void perf_order_release_all(struct perf_order *order);

bool perf_order_is_ready(const struct perf_order *order);
/* Of the next record, which must be ready. */
uint64_t perf_order_next_time(const struct perf_order *order);
/* Takes the next record that is ready. Its bytes are valid until the next is taken. */
bool perf_order_take(struct perf_order *order, struct perf_raw_record *record, GError **error);

#endif
