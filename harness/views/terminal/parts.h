/* What the parts of the terminal view share. */
#ifndef UNWINDIFF_HARNESS_VIEWS_TERMINAL_PARTS_H
#define UNWINDIFF_HARNESS_VIEWS_TERMINAL_PARTS_H

#include "harness/results/results.h"

#define RED "31"
#define GREEN "32"
#define BOLD "1"

/* Prints a line. Whatever is in it stays text. `style` may be NULL. */
G_GNUC_PRINTF(2, 3) void line(const char *style, const char *format, ...);
void print_findings(const GPtrArray *findings, bool all);
void print_completeness(const GPtrArray *entries);
void print_advice(const GPtrArray *entries);
void print_cfi(const struct cfi_check *check, bool all_findings);

#endif
