/* Records one thread with an engine that has live control, by stepping it. */
#include "harness/record/recorder.h"
#include "harness/system/message.h"

static bool sample_call(struct recorder *recorder, GError **error)
{
    struct tracee *tracee = &recorder->tracee;
    struct sampler *sampler = &recorder->sampler;

    recorder_begin_call(recorder);
    while (tracee_is_alive(tracee) && !shadow_watched_call_is_over(tracee->shadow)) {
        if (sampler_has_visits_left(sampler) && sampler->candidates++ % recorder->options.every == 0 &&
            !sampler_take(sampler, error))
            return false;
        if (recorder_is_full(recorder))
            return true;
        if (progress_due())
            progress_show("recording: %" PRIu64 " samples", sampler->count);
        recorder->instructions++;
        if (!tracee_advance(tracee, error))
            return false;
    }
    recorder->has_returned = shadow_watched_call_is_over(tracee->shadow);
    return true;
}

static bool sample_calls(struct recorder *recorder, GError **error)
{
    struct tracee *tracee = &recorder->tracee;

    if (recorder->options.whole)
        return sample_call(recorder, error);
    if (!start_run_to_entry(&recorder->start, tracee, error))
        return false;
    if (recorder->in_process && tracee_is_alive(tracee) &&
        !in_process_load(recorder->in_process, tracee, recorder->writer, error))
        return false;
    do {
        if (!start_reach(&recorder->start, tracee, error))
            return false;
        if (!tracee_is_alive(tracee))
            break;
        if (!sample_call(recorder, error))
            return false;
    } while (recorder->options.every_call && !recorder_is_full(recorder));
    return recorder->calls > 0 || start_explain_miss(&recorder->start, tracee, error);
}

static bool gather_hindsight(struct tracee *tracee, GError **error)
{
    for (unsigned i = 0; i < STEPS_OF_HINDSIGHT && tracee_is_alive(tracee) && !tracee->engine->signal; i++) {
        if (engine_next_step(tracee->engine).instruction.kind == INSTRUCTION_SYSTEM_CALL)
            break;
        if (!tracee_advance(tracee, error))
            return false;
    }
    return true;
}

static bool finish(struct recorder *recorder, GError **error)
{
    struct tracee *tracee = &recorder->tracee;
    const struct engine *engine = tracee->engine;

    if (recorder_is_full(recorder))
        return gather_hindsight(tracee, error);
    recorder->thread_has_ended = tracee->thread_is_ending && engine->thread != engine->process;
    return engine->state != ENGINE_STOPPED || tracee_run(tracee, NULL, 0, error);
}

bool record_by_steps(struct recorder *recorder, GError **error)
{
    return sample_calls(recorder, error) && finish(recorder, error);
}
