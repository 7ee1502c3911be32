#include "harness/catalog/catalog.h"
#include "harness/check/subjects/subject.h"
#include "harness/commands/command.h"
#include "harness/system/guard.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

#define DEFAULT_ROUNDS 3
/* So short that, even on a busy machine, some round gets through a block without being preempted. */
#define BLOCK_SAMPLES 32

struct counts {
    uint64_t samples, unanswered, frames;
};

/* One unwinder on one architecture. */
struct timing {
    json_t *run;          /* what the unwinder says of itself; NULL if there was no such sample */
    struct counts counts; /* of the round in progress, or else the last */
    uint64_t block_nanoseconds;
    GArray *best_blocks; /* of uint64_t: each block's least time in any round */
    uint64_t best_first_sample;
};

struct contender {
    const char *spec;
    struct subject *subject;
    struct timing *timings; /* by arch_index() */
    bool is_native;         /* on some architecture, so that further rounds are worth their time */
};

struct bench_options {
    char **unwinders;
    char *symfs, *json, *rounds;
    gboolean with_registers;
};

static void end_block(struct timing *timing)
{
    size_t block = (timing->counts.samples - 1) / BLOCK_SAMPLES;

    if (block == timing->best_blocks->len)
        g_array_append_val(timing->best_blocks, timing->block_nanoseconds);

    uint64_t *best = &g_array_index(timing->best_blocks, uint64_t, block);

    *best = MIN(*best, timing->block_nanoseconds);
    timing->block_nanoseconds = 0;
}

static bool begin_timing(struct contender *contender, const struct arch *arch, GError **error)
{
    struct timing *timing = &contender->timings[arch_index(arch)];
    const struct subject_traits *traits = subject_describe(contender->subject, arch, error);

    if (!traits)
        return false;
    if (traits->description.unsupported)
        message("%s cannot unwind %s: %s", contender->subject->name, arch->name,
                traits->description.unsupported);
    else if (!traits->emulated)
        contender->is_native = true;
    timing->run =
        json_pack("{s:o, s:o, s:s, s:b}", "unwinder", json_text(contender->subject->name), "unwinder_version",
                  json_text(traits->description.version), "arch", arch->name, "emulated", traits->emulated);
    timing->best_blocks = g_array_new(false, false, sizeof(uint64_t));
    timing->best_first_sample = UINT64_MAX;
    return true;
}

static bool time_sample(struct contender *contender, const struct sample *sample, unsigned flags,
                        GError **error)
{
    struct timing *timing = &contender->timings[arch_index(sample->arch)];

    if (!timing->run && !begin_timing(contender, sample->arch, error))
        return false;

    const struct stack *stack = subject_unwind(contender->subject, sample, flags, error);

    if (!stack)
        return false;
    if (timing->counts.samples++ == 0)
        timing->best_first_sample = MIN(timing->best_first_sample, stack->nanoseconds);
    timing->counts.unanswered += stack->status != STACK_ANSWERED;
    timing->counts.frames += stack->count;
    timing->block_nanoseconds += stack->nanoseconds;
    if (timing->counts.samples % BLOCK_SAMPLES == 0)
        end_block(timing);
    return true;
}

static bool time_samples(struct input *input, struct contender *contenders, size_t count, unsigned flags,
                         GError **error)
{
    const struct sample *sample;

    while (input_next(input, &sample, error)) {
        if (!sample)
            return true;
        for (size_t i = 0; i < count && sample->arch; i++)
            if (!time_sample(&contenders[i], sample, flags, error))
                return false;
        if (progress_due())
            progress_show("timing %s: sample %" PRIu64, contenders->subject->name, sample->index);
    }
    return false;
}

/* Reads the input once, with unwinders that have just been started and so have cached nothing. */
static bool run_pass(const char *path, const struct bench_options *options, struct contender *contenders,
                     size_t count, GError **error)
{
    g_autoptr(input_t) input = input_open(path, options->symfs, error);
    bool is_sound = input != NULL;

    for (size_t i = 0; i < count && is_sound; i++) {
        contenders[i].subject = subject_open(contenders[i].spec, input, SUBJECT_MAY_BE_LINKED, error);
        is_sound = contenders[i].subject != NULL;
        for (size_t arch = 0; arch < arch_count(); arch++)
            contenders[i].timings[arch].counts = (struct counts){0};
    }
    is_sound = is_sound &&
               time_samples(input, contenders, count, options->with_registers ? UNWIND_REGISTERS : 0, error);
    for (size_t i = 0; i < count; i++) {
        g_clear_pointer(&contenders[i].subject, subject_close);
        for (size_t arch = 0; arch < arch_count(); arch++)
            if (contenders[i].timings[arch].counts.samples % BLOCK_SAMPLES)
                end_block(&contenders[i].timings[arch]);
    }
    return is_sound;
}

static bool run_rounds(const char *path, const struct bench_options *options, struct contender *contenders,
                       size_t count, GError **error)
{
    uint64_t rounds = DEFAULT_ROUNDS;

    if (!command_number("--rounds", options->rounds, 1, 1000, &rounds, error))
        return false;
    /* A pipe can be read only once, so there the unwinders must take turns at each sample. */
    if (strcmp(path, "-") == 0)
        return run_pass(path, options, contenders, count, error);
    for (uint64_t round = 0; round < rounds; round++)
        for (size_t i = 0; i < count; i++)
            if ((!round || contenders[i].is_native) && !run_pass(path, options, &contenders[i], 1, error))
                return false;
    return true;
}

static void add_run(json_t *runs, const struct timing *timing)
{
    const struct counts *counts = &timing->counts;
    uint64_t nanoseconds = 0;

    for (guint i = 0; i < timing->best_blocks->len; i++)
        nanoseconds += g_array_index(timing->best_blocks, uint64_t, i);
    if (!counts->frames)
        return;
    if (!nanoseconds) {
        message("%s does not time its answers", json_member_text(timing->run, "unwinder"));
        return;
    }
    json_object_update_new(timing->run,
                           json_pack("{s:I, s:I, s:I, s:I, s:I, s:f}", "samples", (json_int_t)counts->samples,
                                     "unanswered", (json_int_t)counts->unanswered, "frames",
                                     (json_int_t)counts->frames, "nanoseconds", (json_int_t)nanoseconds,
                                     "first_sample_ns", (json_int_t)timing->best_first_sample, "ns_per_frame",
                                     (double)nanoseconds / counts->frames));
    json_array_append(runs, timing->run);
}

/* Frees the contenders. */
static json_t *gather_runs(struct contender *contenders, size_t count)
{
    json_t *runs = json_array();

    for (size_t arch = 0; arch < arch_count(); arch++) {
        for (size_t i = 0; i < count; i++) {
            struct timing *timing = &contenders[i].timings[arch];

            if (!timing->run)
                continue;
            add_run(runs, timing);
            json_decref(timing->run);
            g_array_unref(timing->best_blocks);
        }
    }
    for (size_t i = 0; i < count; i++)
        g_free(contenders[i].timings);
    g_free(contenders);
    return runs;
}

static double number_of(const json_t *run, const char *key)
{
    return json_number_value(json_object_get(run, key));
}

static bool is_emulated(const json_t *run)
{
    return json_is_true(json_object_get(run, "emulated"));
}

static double quickest_on(const json_t *runs, const char *arch)
{
    double quickest = G_MAXDOUBLE;
    const json_t *run;
    size_t index;

    json_array_foreach (runs, index, run)
        if (!is_emulated(run) && strcmp(json_member_text(run, "arch"), arch) == 0)
            quickest = MIN(quickest, number_of(run, "ns_per_frame"));
    return quickest;
}

static void print_table(const json_t *runs)
{
    const json_t *run;
    size_t index;

    printf("%-8s %-20s %10s %10s %13s  %s\n", "arch", "unwinder", "frames", "ns/frame", "first sample",
           "relative");
    json_array_foreach (runs, index, run) {
        const char *arch = json_member_text(run, "arch");
        g_autofree char *title = g_strjoin(" ", json_member_text(run, "unwinder"),
                                           json_member_text(run, "unwinder_version"), NULL);
        g_autofree char *safe_title = printable(title);

        printf("%-8s %-20s %10.0f %10.1f %10.0f us  ", arch, safe_title, number_of(run, "frames"),
               number_of(run, "ns_per_frame"), number_of(run, "first_sample_ns") / 1000);
        if (is_emulated(run))
            printf("emulated, not compared");
        else
            printf("%.1fx", number_of(run, "ns_per_frame") / quickest_on(runs, arch));
        if (number_of(run, "unanswered") > 0)
            printf(" (%.0f samples unanswered)", number_of(run, "unanswered"));
        putchar('\n');
    }
}

/* An unwinder that stops early skips work, and the frames that it does find may be the cheap ones. */
static void warn_of_unequal_work(const json_t *runs, const char *arch)
{
    g_autoptr(GString) counts = g_string_new(NULL);
    double first = 0;
    bool differs = false;
    const json_t *run;
    size_t index;

    json_array_foreach (runs, index, run) {
        if (strcmp(json_member_text(run, "arch"), arch) != 0)
            continue;
        first = counts->len ? first : number_of(run, "frames");
        differs |= number_of(run, "frames") != first;
        g_string_append_printf(counts, "%s%s %.0f", counts->len ? ", " : "",
                               json_member_text(run, "unwinder"), number_of(run, "frames"));
    }
    fflush(stdout);
    if (differs)
        message("warning: on %s the unwinders found different numbers of frames (%s), so their times are not "
                "for the same work; `unwindiff check` says why",
                arch, counts->str);
}

static bool bench(const char *path, const struct bench_options *options, GError **error)
{
    g_auto(GStrv) usual = catalog_names(CATALOG_DEFAULT);
    char **specs = options->unwinders ? options->unwinders : usual;
    size_t count = g_strv_length(specs);
    struct contender *contenders = g_new0(struct contender, count);

    for (size_t i = 0; i < count; i++)
        contenders[i] = (struct contender){.spec = specs[i], .timings = g_new0(struct timing, arch_count())};

    bool has_run = run_rounds(path, options, contenders, count, error);
    json_t *runs = gather_runs(contenders, count);
    g_autoptr(json_t) results =
        json_pack("{s:i, s:o, s:o}", "version", 1, "input", json_text(path), "runs", runs);

    progress_clear();
    if (!has_run)
        return false;
    if (!json_array_size(runs))
        return fail(error, "no unwinder gave a timed frame for %s", path);
    if (g_strcmp0(options->json, "-") != 0)
        print_table(runs);
    for (size_t i = 0; i < arch_count(); i++)
        warn_of_unequal_work(runs, arch_at(i)->name);
    return !options->json || json_write(options->json, results, error);
}

static bool check_output(const char *path, const struct bench_options *options, GError **error)
{
    static const struct output_kind figures = {
        .name = "the figures of `bench`", .list = "runs", .member = "input"};
    g_auto(guard_t) guard = {0};

    guard_add_input(&guard, path);
    guard_add_unwinders(&guard, options->unwinders);
    guard_add_output(&guard, options->json, &figures);
    return guard_check(&guard, error);
}

static int run_bench(const struct command *command, int argc, char **argv, GError **error)
{
    static struct bench_options options;
    const GOptionEntry entries[] = {
        {"unwinder", 'u', 0, G_OPTION_ARG_FILENAME_ARRAY, &options.unwinders,
         "Time this unwinder; may be repeated (default: builtin, libunwind, libdw)", "NAME"},
        {"symfs", 0, 0, G_OPTION_ARG_FILENAME, &options.symfs,
         "Look for the recorded files under this folder", "DIR"},
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &options.json, "Write the figures here; - is stdout", "FILE"},
        {"rounds", 0, 0, G_OPTION_ARG_STRING, &options.rounds,
         "Keep the best of this many passes, each with cold tables (default: 3)", "N"},
        {"registers", 0, 0, G_OPTION_ARG_NONE, &options.with_registers,
         "Ask for the callee-saved registers too, not only pc and SP", NULL},
        {0},
    };

    if (!command_parse(command, (const GOptionEntry *[]){entries, NULL}, &argc, &argv, error))
        return STATUS_ERROR;
    if (argc != 1)
        return command_misused(command, "bench takes one input", error);
    if (!check_output(argv[0], &options, error))
        return STATUS_ERROR;
    return bench(argv[0], &options, error) ? STATUS_AS_EXPECTED : STATUS_ERROR;
}

COMMAND(bench, .name = "bench", .rank = 90, .operands = "INPUT",
        .summary = "Measure each unwinder's time per frame",
        .examples = "  unwindiff bench app.capture\n"
                    "  unwindiff bench -u libdw -u mine=./adapter --json times.json perf.data\n",
        .run = run_bench);
