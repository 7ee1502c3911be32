/* The results as text on stdout. */
#ifndef UNWINDIFF_HARNESS_VIEWS_TERMINAL_TERMINAL_H
#define UNWINDIFF_HARNESS_VIEWS_TERMINAL_TERMINAL_H

#include "harness/results/results.h"

/* After policy_apply(). Without `all_findings`, only the largest findings of each run are listed. */
void results_print(const struct results *results, bool all_findings);
/* Every group that fails. */
void results_print_failing_groups(const struct results *results);
/* Those, and then the findings that fail in the first few runs. */
void results_print_failures(const struct results *results);
/* The same two for the results of an audit. The first ends with the conclusion. */
void audits_print(const struct results *results, bool all_findings);
void audits_print_failures(const struct results *results);
/* The baseline's lists, the remarks and the last line. */
void results_print_conclusion(const struct results *results);

#endif
