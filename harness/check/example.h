/* A failure on one sample, explained. docs/results.md lists the fields. */
#ifndef UNWINDIFF_HARNESS_CHECK_EXAMPLE_H
#define UNWINDIFF_HARNESS_CHECK_EXAMPLE_H

#include <jansson.h>

#include "harness/check/judge/compare.h"
#include "harness/check/judge/place.h"

/* The frame that a failure is blamed on. Without a reference, it is the sample's own. */
struct frame blamed_frame(const struct walk_setting *setting, const struct verdict *verdict);
struct place blamed_place(const struct walk_setting *setting, const struct verdict *verdict);

/* "blamed_frame", "offset", "row" and "slots", for the step from the blamed frame. */
json_t *step_json(const struct walk_setting *setting, const struct verdict *verdict);
/* Those, the sentence and the stacks. `setting->answer` is NULL for a fault of the CFI by itself. */
json_t *example_json(const struct walk_setting *setting, const struct verdict *verdict, const char *unwinder);

#endif
