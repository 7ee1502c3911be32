/*
 * Records all threads with an engine that runs ahead, and pauses a thread only where there may be work to do.
 */
#include "harness/record/recorder.h"
#include "harness/system/message.h"

/* Other threads pause too, while one is followed for hindsight. */
#define PAUSES_OF_HINDSIGHT 10000
#define MAX_SAMPLES_AHEAD 16384

/* Turns the paused thread's sampling on and off. `last` is the shadow stack of the last sampled call. */
static bool follow_calls(struct recorder *recorder, struct shadow **last, GError **error)
{
    struct tracee *tracee = &recorder->tracee;
    struct engine *engine = tracee->engine;
    bool is_at_start;

    if (!start_watch(&recorder->start, tracee, &is_at_start, error))
        return false;
    if (recorder->options.whole)
        return true;
    if (is_at_start && !shadow_is_in_watched_call(tracee->shadow) &&
        (recorder->calls == 0 || recorder->options.every_call))
        recorder_begin_call(recorder);
    if (!engine->sampling && shadow_is_in_watched_call(tracee->shadow))
        *last = tracee->shadow;
    engine->sampling = shadow_is_in_watched_call(tracee->shadow) ? SAMPLING_CHOSEN : SAMPLING_OFF;
    if (tracee->shadow == *last)
        recorder->thread_has_ended = engine->thread != engine->process && engine->sampling &&
                                     engine_next_step(engine).role == CALL_EXIT_THREAD;
    return true;
}

/* A copy of the stack serves for a sample unless GDB is asked, or frames lie on other stacks. */
static void give_leeway(struct recorder *recorder)
{
    const struct shadow *shadow = recorder->tracee.shadow;
    struct engine *engine = recorder->tracee.engine;

    if (recorder->options.all_stacks || !shadow_is_on_first_stack(shadow) || recorder_is_full(recorder))
        return;

    uint64_t before_last = recorder->options.max_samples - recorder->sampler.count - 1;

    engine->leeway = (struct leeway){
        .samples = MIN(MIN(before_last, MAX_SAMPLES_AHEAD), sampler_samples_before_gdb(&recorder->sampler)),
        .stack_end = engine->stack_end,
        .until = shadow_watched_return_address(shadow),
    };
}

static bool take_sample(struct recorder *recorder, GError **error)
{
    return !sampler_has_visits_left(&recorder->sampler) || sampler_take(&recorder->sampler, error);
}

static bool take_pause(struct recorder *recorder, struct shadow **last, GError **error)
{
    struct engine *engine = recorder->tracee.engine;
    /* A thread that is told to begin pauses again at the same place, if a sample is due there. */
    bool is_due = engine->sampling && engine->is_sample_due;

    if (engine->is_ahead)
        return !(recorder->options.whole || shadow_is_in_watched_call(recorder->tracee.shadow)) ||
               take_sample(recorder, error);
    if (!follow_calls(recorder, last, error) || (is_due && engine->sampling && !take_sample(recorder, error)))
        return false;
    give_leeway(recorder);
    return true;
}

static bool gather_hindsight(struct tracee *tracee, GError **error)
{
    struct engine *engine = tracee->engine;
    pid_t thread = engine->thread;
    unsigned steps = 0;

    for (unsigned i = 0; i < PAUSES_OF_HINDSIGHT && engine->state == ENGINE_STOPPED; i++) {
        if (tracee->is_paused && !engine->is_ahead && engine->thread == thread) {
            if (steps++ == STEPS_OF_HINDSIGHT ||
                engine_next_step(engine).instruction.kind == INSTRUCTION_SYSTEM_CALL)
                break;
            engine->sampling = SAMPLING_EACH_STEP;
        }
        if (!tracee_follow(tracee, error))
            return false;
    }
    return true;
}

static void tell_of_gaps(const struct recorder *recorder)
{
    const struct engine *engine = recorder->tracee.engine;
    uint64_t execs = engine->unfollowed_execs - (engine->state == ENGINE_REPLACED);

    if (execs > 0 && recorder->options.whole)
        message("%" PRIu64 " forked %s called exec, which is not followed; the samples until then are kept",
                execs, execs == 1 ? "child" : "children");
    if (engine->unfollowed_threads > 0)
        message("%" PRIu64 " threads or processes were not followed, as too many were alive at once",
                engine->unfollowed_threads);
}

bool record_by_pauses(struct recorder *recorder, GError **error)
{
    struct tracee *tracee = &recorder->tracee;
    const struct engine *engine = tracee->engine;
    struct shadow *last = NULL;

    recorder->calls = recorder->options.whole;
    while (engine->state == ENGINE_STOPPED && !recorder_is_full(recorder)) {
        if (!tracee_follow(tracee, error) || (tracee->is_paused && !take_pause(recorder, &last, error)))
            return false;
        if (progress_due())
            progress_show("recording: %" PRIu64 " instructions, %" PRIu64 " samples", engine->instructions,
                          recorder->sampler.count);
    }
    recorder->instructions = engine->instructions;
    recorder->has_returned = last && shadow_watched_call_is_over(last);
    tell_of_gaps(recorder);
    if (recorder->calls == 0)
        return start_explain_miss(&recorder->start, tracee, error);
    return !recorder_is_full(recorder) || gather_hindsight(tracee, error);
}
