/* Takes a sample of the stopped thread, and asks the unwinders that need the live program. */
#ifndef UNWINDIFF_HARNESS_RECORD_SAMPLER_H
#define UNWINDIFF_HARNESS_RECORD_SAMPLER_H

#include "harness/record/in_process.h"
#include "harness/record/record.h"
#include "harness/record/tracee.h"

/* Real numbers would make two recordings of one program differ. */
#define RECORDED_PID 1000

struct sampler {
    const struct record_options *options;
    struct tracee *tracee;
    struct spool *spool;
    struct in_process *in_process; /* may be NULL */
    uint64_t count;
    GHashTable *gdb_visits, *in_process_visits; /* each pc asked about, to the serial of its module */
    GHashTable *threads;                        /* each sampled thread but the first, to its number from 1 */
    uint8_t *bytes;
    struct noted_stack *truth;
    struct stack *answer;
};

/* `options` must have its stack size set. */
void sampler_init(struct sampler *sampler, const struct record_options *options, struct tracee *tracee,
                  struct spool *spool);
void sampler_deinit(struct sampler *sampler);
bool sampler_take(struct sampler *sampler, GError **error);

#endif
