/* Measures how much of an answer is right, so that two answers with one verdict can be told apart. */
#ifndef UNWINDIFF_HARNESS_CHECK_JUDGE_RIGHT_VALUES_H
#define UNWINDIFF_HARNESS_CHECK_JUDGE_RIGHT_VALUES_H

#include "harness/check/judge/compare.h"
#include "harness/results/results.h"

/* `verdict` is what compare_stacks() made of the setting. */
struct right_values right_values_count(const struct walk_setting *setting, const struct verdict *verdict);

#endif
