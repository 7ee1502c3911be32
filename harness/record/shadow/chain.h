/* Reads the chain of callers of the current activation. Each function serves its namesake in shadow.h. */
#ifndef UNWINDIFF_HARNESS_RECORD_SHADOW_CHAIN_H
#define UNWINDIFF_HARNESS_RECORD_SHADOW_CHAIN_H

#include "harness/record/shadow/activation.h"

void chain_note(const struct shadow *shadow, struct noted_stack *noted);
uint64_t chain_resume_address(const struct shadow *shadow);
size_t chain_other_stacks(const struct activation *activation, uint64_t *addresses, size_t capacity);

#endif
