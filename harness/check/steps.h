/*
 * The features of the steps that one unwinder gets right and wrong, from which results/groups.h tells its
 * bugs apart. A step goes from a frame of the reference to its caller. None of this decides a verdict.
 */
#ifndef UNWINDIFF_HARNESS_CHECK_STEPS_H
#define UNWINDIFF_HARNESS_CHECK_STEPS_H

#include "harness/check/judge/compare.h"
#include "harness/results/results.h"

struct steps;

struct steps *steps_create(bool lacks_debug_frame);
void steps_destroy(struct steps *steps);

void steps_add_correct(struct steps *steps, const struct walk_setting *setting);
/* Adds the blamed step to the finding's `steps`. Those before it count as passed. */
void steps_add_failure(struct steps *steps, const struct walk_setting *setting, const struct verdict *verdict,
                       struct finding *finding);
/* Sets the run's `features` and `passed_steps`. */
void steps_write_passed(const struct steps *steps, struct run *run);

#endif
