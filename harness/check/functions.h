/* The functions whose CFI is checked, with what their disassembly adds to the samples. */
#ifndef UNWINDIFF_HARNESS_CHECK_FUNCTIONS_H
#define UNWINDIFF_HARNESS_CHECK_FUNCTIONS_H

#include "harness/check/judge/place.h"
#include "harness/check/second_opinion.h"
#include "harness/tables/rows.h"

struct functions;

struct functions *functions_create(struct rows *rows);
void functions_destroy(struct functions *functions);

void functions_note_sampled(struct functions *functions, const struct walk_setting *setting,
                            const struct place *place);
/*
 * Whether an earlier instruction of the function overwrites one of these registers, although the rows on both
 * sides of it say that the register has the caller's value. A sample that agrees with them does so by chance.
 */
bool functions_overwrite(struct functions *functions, const struct walk_setting *setting,
                         const struct place *place, uint64_t registers);
/* Why some function could not be disassembled, or NULL. Nothing is known of what such a one overwrites. */
const GError *functions_error(const struct functions *functions);

/* These add to the check's lists of the same names. */
void functions_list_never_ran(const struct functions *functions, struct second_opinion *opinion,
                              struct cfi_check *check);
void functions_list_overwrites(const struct functions *functions, struct cfi_check *check);

#endif
