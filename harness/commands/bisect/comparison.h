/* Two builds of an unwinder on the same inputs, sample for sample. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_BISECT_COMPARISON_H
#define UNWINDIFF_HARNESS_COMMANDS_BISECT_COMPARISON_H

#include "harness/check/check.h"

/*
 * `old_spec` and `new_spec` are as -u takes them. Each operand is an input, or a folder with captures
 * somewhere below it. The results have both builds' runs, and the "baseline" from the old to the new.
 */
struct results *comparison_run(struct check_options options, const char *old_spec, const char *new_spec,
                               char *const *operands, GError **error);
/* The correct samples of each build, by architecture. */
void comparison_print_totals(const struct results *results);

#endif
