/* One sample in full, on stdout: the instruction, all stacks side by side, and each failure's cause. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_EXPLAIN_EXPLANATION_H
#define UNWINDIFF_HARNESS_COMMANDS_EXPLAIN_EXPLANATION_H

#include "harness/check/check.h"

/* The adapters first see the earlier samples that `check` would show them with these options. */
bool explain_sample(const struct check_options *options, const char *path, uint64_t index, GError **error);

#endif
