/* What the parts of the terminal view share. */
#ifndef UNWINDIFF_HARNESS_VIEWS_TERMINAL_PARTS_H
#define UNWINDIFF_HARNESS_VIEWS_TERMINAL_PARTS_H

#include "harness/results/audits.h"

#define RED "31"
#define GREEN "32"
#define BOLD "1"

/* Prints a line. Whatever is in it stays text. `style` may be NULL. */
G_GNUC_PRINTF(2, 3) void line(const char *style, const char *format, ...);
void print_groups(const GPtrArray *groups, bool all);
void print_findings(const GPtrArray *findings, bool all);
/* The first `room` of its directives, each on a line that starts with `indent` spaces. */
void print_mend(const struct audit_finding *finding, int indent, guint room);
void print_completeness(const GPtrArray *entries);
/* Nothing for a single input. */
void print_totals(const struct results *results, bool all_findings);
/* Whether these runs of one input all pass, among so many that they need no table of their own. */
bool totals_stand_for(const GPtrArray *runs, const GPtrArray *all_runs);
void print_advice(const GPtrArray *entries);
void print_cfi(const struct cfi_check *check, bool all_findings);

#endif
