/*
 * The code whose CFI is checked, as by --only MODULE[:FUNCTION]: which samples touch it, and on how many of
 * them its rows were checked, were wrong, or could not be checked.
 */
#ifndef UNWINDIFF_HARNESS_CHECK_SCOPE_H
#define UNWINDIFF_HARNESS_CHECK_SCOPE_H

#include "harness/check/example.h"

struct scope;

/*
 * `only` ends with NULL and must outlive the scope; NULL is all code. `command` is as for findings_create().
 */
struct scope *scope_create(char *const *only, struct rows *rows, const char *command);
void scope_destroy(struct scope *scope);

/* Whether a failure's blame falls on the code. */
bool scope_is_blamed(const struct scope *scope, const struct walk_setting *setting,
                     const struct verdict *verdict);
/* Returns whether the sample has a frame in the code, and if so checks the CFI of those frames. */
bool scope_add_sample(struct scope *scope, const struct walk_setting *setting);
/* Fails if no sample had a frame in the code. The check is the scope's, and may be taken only once. */
struct cfi_check *scope_finish(struct scope *scope, const char *input, GError **error);

#endif
