/*
 * What is special about a sample on which an unwinder fails. This decides no verdict. It lets an expectation
 * name a fault by what brings it on, which stays the same when a compiler moves it to another function.
 */
#ifndef UNWINDIFF_HARNESS_CHECK_JUDGE_CIRCUMSTANCES_H
#define UNWINDIFF_HARNESS_CHECK_JUDGE_CIRCUMSTANCES_H

#include "harness/check/judge/compare.h"

/* The pcs that an unwinder has met, in the reference or in its own answers, and in which role. */
struct pc_history *pc_history_create(void);
void pc_history_destroy(struct pc_history *pc_history);
void pc_history_add(struct pc_history *pc_history, const struct stack *stack);

/* Returns a set of CIRCUMSTANCE_BIT(). The verdict must be a failure. */
unsigned circumstances_of(const struct walk_setting *setting, const struct verdict *verdict);

#endif
