/* Takes a sample of the stopped thread, and asks the unwinders that need the live program. */
#ifndef UNWINDIFF_HARNESS_RECORD_SAMPLER_H
#define UNWINDIFF_HARNESS_RECORD_SAMPLER_H

#include "harness/record/in_process.h"
#include "harness/record/record.h"
#include "harness/record/tracee.h"

struct sampler {
    const struct record_options *options;
    struct tracee *tracee;
    struct spool *spool;
    struct in_process *in_process; /* may be NULL */
    uint64_t count;
    uint64_t candidates;   /* the instructions that --every has counted */
    uint64_t first_visits; /* the samples that were the first at their pc */
    GHashTable *visits;    /* of struct visits */
    uint8_t *bytes;
    struct noted_stack *truth;
    struct stack *answer;
};

/* `options` must have its stack size set. */
void sampler_init(struct sampler *sampler, const struct record_options *options, struct tracee *tracee,
                  struct spool *spool);
void sampler_deinit(struct sampler *sampler);
/* Whether --visits allows another sample at the thread's pc. A timer's handler gets one visit. */
bool sampler_has_visits_left(const struct sampler *sampler);
/* So many more samples at least will not be put to GDB. */
uint64_t sampler_samples_before_gdb(const struct sampler *sampler);
bool sampler_take(struct sampler *sampler, GError **error);

#endif
