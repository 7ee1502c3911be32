/* A failure on one sample, explained. docs/results.md lists the fields. */
#ifndef UNWINDIFF_HARNESS_CHECK_EXAMPLE_H
#define UNWINDIFF_HARNESS_CHECK_EXAMPLE_H

#include "harness/check/judge/compare.h"
#include "harness/check/judge/place.h"
#include "harness/results/results.h"

/* An example with only the step from the blamed frame: its offset, row and slots. */
struct example *example_of_step(const struct walk_setting *setting, const struct verdict *verdict);
/* With the sentence and the stacks too. `setting->answer` is NULL for a fault of the CFI by itself. */
struct example *example_create(const struct walk_setting *setting, const struct verdict *verdict,
                               const char *unwinder);

#endif
