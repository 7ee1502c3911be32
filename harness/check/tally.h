/* The verdicts of one unwinder on one architecture of one input: a run of the results. */
#ifndef UNWINDIFF_HARNESS_CHECK_TALLY_H
#define UNWINDIFF_HARNESS_CHECK_TALLY_H

#include "harness/check/checker.h"
#include "harness/results/results.h"

struct tally;

/*
 * The subject must have been asked about a sample of the architecture. `command` is as for findings_create().
 */
struct tally *tally_create(const struct checker *checker, const struct checked_subject *checked,
                           const char *command);
void tally_destroy(struct tally *tally);
void tally_add(struct tally *tally, const struct walk_setting *setting, const struct verdict *verdict);
/*
 * The run, with all fields but those that describe the input. It is the tally's, and may be taken only once.
 */
struct run *tally_finish(struct tally *tally);

#endif
