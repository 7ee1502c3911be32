/* What the parts of the terminal view share. */
#ifndef UNWINDIFF_HARNESS_VIEWS_TERMINAL_PARTS_H
#define UNWINDIFF_HARNESS_VIEWS_TERMINAL_PARTS_H

#include "harness/results/results.h"

#define RED "31"
#define GREEN "32"
#define BOLD "1"

/* Prints a line. Whatever is in it stays text. `style` may be NULL. */
G_GNUC_PRINTF(2, 3) void line(const char *style, const char *format, ...);
void print_findings(const json_t *findings, bool all);
void print_cfi(const json_t *entry, bool all_findings);

static inline const char *text_of(const json_t *object, const char *key)
{
    return json_member_text(object, key) ?: "";
}

#endif
