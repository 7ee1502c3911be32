/* What a capture stores for a sample beside perf.data, as the records of its streams. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_CAPTURE_RECORDS_H
#define UNWINDIFF_HARNESS_SAMPLES_CAPTURE_RECORDS_H

#include "harness/samples/capture/stream.h"
#include "unwinders/snapshot.h"
#include "unwinders/stack.h"

/*
 * A stack is stored as its difference from the stream's previous one. Both calls take that stack, which
 * starts as all zeroes, and leave it equal to the new one. A failed decode leaves the fault in the cursor.
 */
void stack_encode(GByteArray *record, const struct stack *stack, struct stack *previous);
bool stack_decode(struct cursor *record, struct stack *previous);

/* Stores the ranges after the first, the extra values and the withheld ranges. False if there are none. */
bool memory_encode(GByteArray *record, const struct snapshot *snapshot);
/* Adds them to the snapshot, which then borrows from the record. */
bool memory_decode(struct cursor *record, struct snapshot *snapshot);

#endif
