/* The kinds of file that the commands write, for the guard. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_OUTPUTS_H
#define UNWINDIFF_HARNESS_COMMANDS_OUTPUTS_H

#include "harness/system/guard.h"
#include "harness/views/report/report.h"

extern const struct output_kind results_output, html_output, junit_output, markdown_output;

void guard_add_reports(struct guard *guard, const struct report_outputs *outputs);
/* The operands of `report` and `expect`, where a folder stands for its results files. */
bool guard_add_results_files(struct guard *guard, char *const *operands, GError **error);
/* For a command whose only outputs are reports. `inputs` are paths or unwinders, then NULL. */
bool guard_check_reports(const struct report_outputs *outputs, char *const *inputs, GError **error);
/* For `expect --propose`, which may bring a file of --expect up to date in place. */
bool guard_check_proposal(const char *path, char *const *operands, GError **error);
/* What the suite leaves in its work folder, which need not exist yet. */
bool guard_check_suite(const char *work, GError **error);

#endif
