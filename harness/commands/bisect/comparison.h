/* Two builds of an unwinder on the same inputs, sample for sample. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_BISECT_COMPARISON_H
#define UNWINDIFF_HARNESS_COMMANDS_BISECT_COMPARISON_H

#include "harness/check/check.h"

/*
 * `old_spec` and `new_spec` are as -u takes them. The options must have a selection, and an architecture
 * that either build declines is left out. The results have both builds' runs, and the "baseline" from the old
 * to the new.
 */
struct results *comparison_run(struct check_options options, const char *old_spec, const char *new_spec,
                               char *const *inputs, GError **error);
/* The correct samples of each build, by architecture. */
void comparison_print_totals(const struct results *results);

#endif
