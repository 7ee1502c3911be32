#include "harness/record/record.h"

#include "harness/record/recorder.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

static const struct {
    const char *name;
    struct engine *(*start)(const struct engine_options *options, GError **error);
} engines[] = {
    [RECORD_WITH_QEMU] = {"qemu", qemu_engine_start},
    [RECORD_WITH_PLUGIN] = {"plugin", plugin_engine_start},
    [RECORD_WITH_PTRACE] = {"ptrace", ptrace_engine_start},
};

static bool check_options(struct recorder *recorder, GError **error)
{
    struct record_options *options = &recorder->options;
    uint32_t most = perf_writer_max_stack_size(recorder->program.arch);

    options->every = MAX(options->every, 1);
    options->max_samples = options->max_samples ? options->max_samples : UINT64_MAX;
    options->timeout_seconds = options->timeout_seconds ? options->timeout_seconds : DEFAULT_TIMEOUT_SECONDS;
    options->stack_size = options->stack_size ? options->stack_size : DEFAULT_STACK_SIZE;
    if (options->stack_size > most)
        return fail(error, "--stack-size can be at most %u on %s, which is what fits in perf's record", most,
                    recorder->program.arch->name);
    if (options->stack_size % 8 != 0)
        return fail(error, "--stack-size must be a multiple of 8, as in perf");
    return true;
}

/* How far a start lies shows only once the program runs, so every --from but main counts as distant. */
static bool choose_engine(struct recorder *recorder, GError **error)
{
    struct record_options *options = &recorder->options;
    const struct arch *arch = recorder->program.arch;
    bool is_distant = options->from && strcmp(options->from, "main") != 0;
    g_autoptr(GError) lack = NULL;

    if (options->engine != RECORD_WITH_ANY)
        return options->engine != RECORD_WITH_PLUGIN || plugin_engine_check(arch, error);
    options->engine = RECORD_WITH_QEMU;
    /* Only the stub can run an in-process unwinder, and read the registers that a --cpu may add. */
    if (!options->whole && (!is_distant || options->in_process || options->cpu))
        return true;
    if (plugin_engine_check(arch, &lack))
        options->engine = RECORD_WITH_PLUGIN;
    else if (lack->domain == NO_PLUGINS)
        message("%s. Its stub is used instead, which is far slower and follows one thread", lack->message);
    return true;
}

static bool launch(struct recorder *recorder, const char *folder, GError **error)
{
    const struct record_options *options = &recorder->options;
    struct engine_options settings = {
        .program = &recorder->program,
        .cpu = options->cpu,
        .timeout_seconds = options->timeout_seconds,
        .sampling = options->whole ? SAMPLING_CHOSEN : SAMPLING_OFF,
        .every = options->every,
        .visits = options->visits,
    };
    struct engine *engine = engines[options->engine].start(&settings, error);

    if (!engine)
        return false;
    recorder->tracee.engine = engine;

    g_autofree char *command = g_path_get_basename(recorder->program.argv[0]);
    struct perf_writer_options layout = {
        .arch = engine->arch,
        .pid = RECORDED_PID,
        .command = command,
        .stack_size = options->stack_size,
        .with_extras = engine->extra_count > 0,
    };

    recorder->writer = capture_writer_create(folder, &layout, error);
    recorder->spool = recorder->writer ? spool_create(capture_writer_root(recorder->writer), error) : NULL;
    if (!recorder->spool || !tracee_init(&recorder->tracee, engine, recorder->writer, recorder->spool, error))
        return false;
    sampler_init(&recorder->sampler, options, &recorder->tracee, recorder->spool);
    recorder->sampler.in_process = recorder->in_process;
    if (options->gdb == ASK_NONE)
        return true;
    return tracee_start_gdb(&recorder->tracee, error) &&
           capture_writer_add_unwinder(
               recorder->writer,
               &(struct stored_unwinder){"gdb", gdb_live_version(recorder->tracee.gdb), "backtrace"}, error);
}

/* Says so if the program did not end well, and returns how the recording ended. */
static char *conclude(const struct recorder *recorder)
{
    const struct engine *engine = recorder->tracee.engine;
    const char *program = recorder->program.argv[0];
    bool is_over = recorder->has_returned || recorder->thread_has_ended;

    if (spool_shortage(recorder->spool)) {
        char *ending = g_strconcat(
            "there is no room for more samples: ", g_strerror(spool_shortage(recorder->spool)), NULL);

        message("%s; the %" PRIu64 " samples until then are kept", ending, recorder->sampler.count);
        return ending;
    }
    if (recorder_is_full(recorder))
        return g_strdup("--max-samples was reached");

    g_autofree char *end = tracee_describe_end(&recorder->tracee);

    if (engine->state != ENGINE_EXITED || engine->code != 0)
        message("%s %s; the %" PRIu64 " samples until then are kept", program, end, recorder->sampler.count);
    else if (!is_over && recorder->has_caller && !recorder->options.every_call)
        message("%s %s before %s returned", program, end, recorder->start.text);
    if (is_over)
        return g_strdup_printf("%s, and then the program %s",
                               recorder->has_returned ? "the call returned" : "the thread ended", end);
    return g_strconcat("the program ", end, NULL);
}

/* Returns how the recording ended, or NULL. */
static char *sample_to_end(struct recorder *recorder, GError **error)
{
    g_autoptr(GError) fault = NULL;

    if (recorder->tracee.engine->live ? record_by_steps(recorder, &fault)
                                      : record_by_pauses(recorder, &fault))
        return conclude(recorder);
    if (!recorder->tracee.engine->is_lost || recorder->sampler.count == 0) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return NULL;
    }
    /* Its registers may have been another thread's. */
    if (!recorder->has_returned)
        shadow_doubt_last_note(recorder->tracee.shadow);
    message("%s; the %" PRIu64 " samples until then are kept", fault->message, recorder->sampler.count);
    return g_strdup(fault->message);
}

static json_t *describe_labels(char *const *labels)
{
    json_t *object = json_object();

    for (; labels && *labels; labels++) {
        g_auto(GStrv) parts = g_strsplit(*labels, "=", 2);
        g_autofree char *key = g_utf8_make_valid(parts[0], -1);

        json_object_set_new(object, key, json_text(parts[1]));
    }
    return object;
}

static void describe(struct recorder *recorder, const char *ending)
{
    json_t *metadata = capture_writer_metadata(recorder->writer);
    const struct engine *engine = recorder->tracee.engine;
    g_autofree char *toolchain = image_toolchain(recorder->program.image);
    json_t *command = json_array();

    for (char *const *word = recorder->program.argv; *word; word++)
        json_array_append_new(command, json_text(*word));
    json_object_set_new(metadata, "command", command);
    json_object_set_new(metadata, "engine", json_string(engines[recorder->options.engine].name));
    json_object_set_new(metadata, "qemu", json_text(engine->version));
    json_object_set_new(metadata, "cpu", json_text(engine->cpu));
    json_object_set_new(metadata, "sysroot", json_text(recorder->program.sysroot));
    json_object_set_new(metadata, "toolchain", json_text(toolchain));
    json_object_set_new(metadata, "from", json_text(recorder->start.text));
    json_object_set_new(metadata, "calls", json_integer(recorder->calls));
    json_object_set_new(metadata, "every", json_integer(recorder->options.every));
    json_object_set_new(metadata, "whole", json_boolean(recorder->options.whole));
    json_object_set_new(metadata, "visits",
                        recorder->options.visits ? json_integer(recorder->options.visits) : json_null());
    json_object_set_new(metadata, "instructions", json_integer(recorder->instructions));
    json_object_set_new(metadata, "all_stacks", json_boolean(recorder->options.all_stacks));
    json_object_set_new(metadata, "outer_frames",
                        json_string(recorder->start.used_gdb ? "gdb" : "execution"));
    json_object_set_new(metadata, "ending", json_text(ending));
    json_object_set_new(metadata, "returned", json_boolean(recorder->has_returned));
    json_object_set_new(metadata, "exit_status",
                        engine->state == ENGINE_EXITED ? json_integer(engine->code) : json_null());
    json_object_set_new(metadata, "signal",
                        engine->state == ENGINE_KILLED ? json_integer(engine->code) : json_null());
    json_object_set_new(metadata, "labels", describe_labels(recorder->options.labels));
}

static bool record(struct recorder *recorder, char *const *argv, const char *folder, GError **error)
{
    const struct record_options *options = &recorder->options;

    if (!program_init(&recorder->program, argv, options->sysroot, options->engine == RECORD_WITH_PTRACE,
                      error) ||
        !check_options(recorder, error) || !capture_check_destination(folder, error) ||
        !choose_engine(recorder, error))
        return false;
    if (options->in_process && options->in_process[0]) {
        recorder->in_process = in_process_create(options->in_process, &recorder->program, error);
        if (!recorder->in_process)
            return false;
    }
    start_init(&recorder->start, options->from, &recorder->program);
    if (options->whole)
        recorder->start.text = NULL;
    if (!launch(recorder, folder, error))
        return false;

    g_autofree char *ending = sample_to_end(recorder, error);

    if (!ending)
        return false;
    describe(recorder, ending);
    /* A program that runs ahead could take the room that the spool is about to give up. */
    if (!recorder->tracee.engine->live)
        keeper_finish(&recorder->tracee.engine->keeper);
    return spool_drain(recorder->spool, recorder->writer, error) &&
           capture_writer_finish(recorder->writer, error);
}

bool record_program(const struct record_options *options, char *const *argv, const char *folder,
                    GError **error)
{
    struct recorder recorder = {.options = *options};
    bool recorded = record(&recorder, argv, folder, error);

    progress_clear();
    sampler_deinit(&recorder.sampler);
    tracee_deinit(&recorder.tracee);
    spool_destroy(recorder.spool);
    if (recorder.writer)
        capture_writer_destroy(recorder.writer);
    in_process_destroy(recorder.in_process);
    start_deinit(&recorder.start);
    program_deinit(&recorder.program);
    return recorded;
}

bool record_can_use_plugin(const struct arch *arch, GError **error)
{
    return plugin_engine_check(arch, error);
}
