/* Tells a row that is wrong from one whose format has no way to be right at that instruction. */
#ifndef UNWINDIFF_HARNESS_CHECK_JUDGE_FORMAT_LIMITS_H
#define UNWINDIFF_HARNESS_CHECK_JUDGE_FORMAT_LIMITS_H

#include "harness/check/judge/walk.h"

/*
 * `next` holds what the walk's row gave, after it was held against the reference, and `row_sp` is the
 * caller's SP as the row had it. Gives the values that were lost to a limit of the format their own cause.
 */
void apply_format_limits(const struct walk *walk, struct value row_sp, struct value *next);

#endif
