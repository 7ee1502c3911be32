/* The verdicts of one unwinder on one architecture of one input: a run of the results. */
#ifndef UNWINDIFF_HARNESS_CHECK_TALLY_H
#define UNWINDIFF_HARNESS_CHECK_TALLY_H

#include <jansson.h>

#include "harness/check/checker.h"

struct tally;

/* The subject must have been asked about a sample of the architecture. `command` is as for findings_create().
 */
struct tally *tally_create(const struct checker *checker, const struct checked_subject *checked,
                           const char *command);
void tally_destroy(struct tally *tally);
void tally_add(struct tally *tally, const struct walk_setting *setting, const struct verdict *verdict);
/* All fields of a run but those that describe the input. */
json_t *tally_json(const struct tally *tally);

#endif
