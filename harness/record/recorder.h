/* The inside of a recording. record.c sets it up, and one of the two loops below runs the program. */
#ifndef UNWINDIFF_HARNESS_RECORD_RECORDER_H
#define UNWINDIFF_HARNESS_RECORD_RECORDER_H

#include "harness/record/sampler.h"
#include "harness/record/start.h"

/* After the last sample, so that a short call or switch that it fell into is seen to its end. */
#define STEPS_OF_HINDSIGHT 64

struct recorder {
    struct record_options options;
    struct program program;
    struct start start;
    struct capture_writer *writer;
    struct spool *spool;
    struct tracee tracee;
    struct sampler sampler;
    struct in_process *in_process;
    uint64_t instructions; /* those that were followed */
    uint64_t calls;
    /* About the call that was sampled last. */
    bool has_caller, has_returned, thread_has_ended;
};

/* These take all samples, and let the program finish unless --max-samples is reached or the disk is full. */
bool record_by_steps(struct recorder *recorder, GError **error);
bool record_by_pauses(struct recorder *recorder, GError **error);

static inline bool recorder_is_full(const struct recorder *recorder)
{
    return recorder->sampler.count >= recorder->options.max_samples || spool_shortage(recorder->spool);
}

/* The current thread is at the start. */
static inline void recorder_begin_call(struct recorder *recorder)
{
    recorder->calls++;
    recorder->has_returned = false;
    recorder->has_caller = shadow_depth(recorder->tracee.shadow) > 0;
    shadow_watch_call(recorder->tracee.shadow);
}

#endif
