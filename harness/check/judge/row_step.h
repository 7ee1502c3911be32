/* What a row makes of the walk's registers and the sample's memory, before any of it is held against the
 * reference. */
#ifndef UNWINDIFF_HARNESS_CHECK_JUDGE_ROW_STEP_H
#define UNWINDIFF_HARNESS_CHECK_JUDGE_ROW_STEP_H

#include "harness/check/judge/walk.h"

/* Fills `next`, by register number, from the walk's row, and notes the slots that were read in the walk. */
void apply_row(struct walk *walk, uint64_t bias, struct value *next);

/* The value that a frame gives a register, its pc and sp included. The stack may be NULL. */
bool frame_value(const struct arch *arch, const struct stack *stack, size_t index, unsigned number,
                 uint64_t *bits);
/* A return address without its signature or its mode bit. */
uint64_t plain_address(const struct sample *sample, uint64_t address);

static inline bool is_lost_here(const struct walk *walk, const struct value *value, unsigned causes)
{
    return value->lost && value->lost_at == walk->frame && cause_is_in(value->lost, causes);
}

#endif
