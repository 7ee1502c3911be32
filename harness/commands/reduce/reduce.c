#include "harness/commands/reduce/reduce.h"

#include "harness/commands/reduce/choice.h"
#include "harness/commands/reduce/shrink.h"
#include "harness/commands/reduce/symptom.h"
#include "harness/results/results.h"
#include "harness/system/folder.h"
#include "harness/system/message.h"

#define CLEARING_TRIALS 64

struct reduction {
    const struct reduce_options *options;
    struct choice choice;
    const char *spec;
    struct symptom original;
    char *trial_path;
    unsigned trial_count;
};

static bool shows_finding(const struct reduction *reduction, const struct reduced_sample *reduced,
                          enum file_placement placement, GError **error)
{
    const struct reduce_options *options = reduction->options;
    struct symptom symptom;

    folder_remove(reduction->trial_path);
    return reduced_sample_write(reduced, reduction->trial_path, placement, error) &&
           symptom_replay(reduction->trial_path, reduction->spec, options->check.checker.reference, &symptom,
                          error) &&
           symptom_is_same(&reduction->original, &symptom, options->keeps_all_frames);
}

static bool try_sample(void *data, const struct reduced_sample *reduced, GError **error)
{
    struct reduction *reduction = data;

    reduction->trial_count++;
    if (progress_due())
        progress_show("reducing: trial %u, %" PRIu64 " bytes of stack", reduction->trial_count,
                      reduced->snapshot.ranges[0].size);
    return shows_finding(reduction, reduced, FILES_LINKED, error);
}

/* The program's arguments stay behind, like its other data. Nor is the result part of a frozen corpus yet. */
static void describe_origin(const struct reduction *reduction, struct reduced_sample *reduced)
{
    static const char *const inherited[] = {"engine", "qemu", "cpu", "toolchain", "outer_frames", "labels"};
    const json_t *original = input_metadata(reduced->input);
    const char *program = json_string_value(json_array_get(json_object_get(original, "command"), 0));

    for (size_t i = 0; i < G_N_ELEMENTS(inherited); i++)
        if (json_object_get(original, inherited[i]))
            json_object_set_new(reduced->metadata, inherited[i],
                                json_deep_copy(json_object_get(original, inherited[i])));
    json_object_del(json_object_get(reduced->metadata, "labels"), "frozen");
    json_object_set_new(reduced->metadata, "command",
                        json_pack("[o]", json_text(program ? program : reduced->sample->command)));
    json_object_set_new(reduced->metadata, "reduced",
                        json_pack("{ss ss ss sI}", "finding", reduction->original.id, "unwinder",
                                  reduction->choice.run->unwinder, "unwinder_version",
                                  reduction->choice.run->unwinder_version, "sample",
                                  (json_int_t)reduced->sample->index));
}

static bool fail_to_replay(const struct reduction *reduction, GError **error)
{
    if (*error)
        return false;
    return fail(error,
                "sample %" PRIu64
                " does not show the finding when it stands alone: the unwinder's answer depends "
                "on the samples before it, or on chance. Choose another with --sample",
                reduction->choice.finding->first_sample);
}

static bool shrink_and_write(struct reduction *reduction, struct reduced_sample *reduced, GError **error)
{
    /* Each trial of a hang takes as long as an adapter is given. */
    unsigned clearing_trials = reduction->original.verdict.outcome == OUTCOME_TIMEOUT ? 0 : CLEARING_TRIALS;

    describe_origin(reduction, reduced);
    if (strcmp(reduction->original.id, reduction->choice.finding->id) != 0 ||
        !try_sample(reduction, reduced, error))
        return fail_to_replay(reduction, error);
    if (!shrink_sample(reduced, try_sample, reduction, clearing_trials, error))
        return false;
    /* What is about to be written is tried first, with real copies, so that no capture is left that fails. */
    if (!shows_finding(reduction, reduced, FILES_COPIED, error))
        return fail_to_replay(reduction, error);
    return reduced_sample_write(reduced, reduction->options->output, FILES_COPIED, error);
}

static void print_line(const char *label, const char *text)
{
    g_autofree char *safe = printable(text);

    printf("  %-8s %s\n", label, safe);
}

static void print_files(const struct reduced_sample *reduced)
{
    for (size_t i = 0; i < reduced->sample->space->modules->len; i++) {
        g_autofree char *text =
            g_strconcat(reduced_sample_module(reduced, i)->layout.name,
                        reduced->extents[i] == KEEP_DEBUG_FILE ? ", with its debug file" : "", NULL);

        if (reduced->extents[i] >= KEEP_FILE)
            print_line("file", text);
    }
}

static void print_summary(const struct reduction *reduction, const struct reduced_sample *reduced)
{
    const struct reduce_options *options = reduction->options;
    g_autofree char *output = printable(options->output);
    g_autofree char *finding = choice_describe(&reduction->choice);
    g_autofree char *stack =
        g_strdup_printf("%" PRIu64 " of %" PRIu64 " bytes", reduced->snapshot.ranges[0].size,
                        reduced->sample->snapshot.ranges[0].size);
    g_autofree char *spec_word = shell_word(reduction->spec);
    g_autofree char *output_word = shell_word(options->output);
    bool overrides_truth = input_truth(reduced->input) && options->check.checker.reference == REFERENCE_GDB;
    g_autofree char *replay =
        g_strdup_printf("unwindiff check -u %s %s%s%s", spec_word, overrides_truth ? "--reference gdb " : "",
                        output_word[0] == '-' ? "-- " : "", output_word);

    progress_clear();
    printf("%s shows finding %s in one sample, which was sample %" PRIu64 "\n", output,
           reduction->original.id, reduced->sample->index);
    print_line("finding", finding);
    print_line("stack", stack);
    print_files(reduced);
    print_line("replay", replay);
    fflush(stdout);
    message(
        "warning: the stack bytes and registers in %s may be private, and it has whole copies of the files "
        "listed; look before you share it",
        options->output);
}

static bool store_reference(struct reduced_sample *reduced, struct checker *checker, GError **error)
{
    const struct subject_traits *traits =
        subject_describe(checker->reference_source, reduced->sample->arch, error);

    if (traits)
        reduced->stored_reference =
            (struct stored_unwinder){"gdb", traits->description.version, traits->description.api};
    return traits;
}

static bool reduce_sample(struct reduction *reduction, GError **error)
{
    const struct reduce_options *options = reduction->options;
    g_autoptr(input_t) input = input_open(options->input, options->check.symfs, error);
    g_autoptr(checker_t) checker =
        input ? symptom_checker_open(input, reduction->spec, options->check.checker.reference, error) : NULL;
    const struct sample *sample;
    struct reduced_sample reduced;

    if (!checker || !input_advance_to(input, reduction->choice.finding->first_sample, &sample, error) ||
        !symptom_observe(checker, sample, &reduction->original, error))
        return false;
    reduced_sample_init(&reduced, input, sample, checker->reference);

    bool is_written = (checker->reference_is_stored || store_reference(&reduced, checker, error)) &&
                      shrink_and_write(reduction, &reduced, error);

    if (is_written)
        print_summary(reduction, &reduced);
    reduced_sample_deinit(&reduced);
    return is_written;
}

static bool check_input(const char *path, GError **error)
{
    bool is_stream = g_file_test(path, G_FILE_TEST_EXISTS) &&
                     !g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR);

    if (strcmp(path, "-") == 0 || is_stream)
        return fail(error, "reduce reads its input twice, so it needs a file and not a pipe");
    return true;
}

/* Results are UTF-8, and an adapter's path need not be. */
static const char *spec_as_given(const struct reduce_options *options, const char *in_results)
{
    for (char *const *spec = options->check.checker.unwinders; spec && *spec; spec++) {
        g_autofree char *valid = g_utf8_make_valid(*spec, -1);

        if (strcmp(valid, in_results) == 0)
            return *spec;
    }
    return in_results;
}

bool reduce_finding(const struct reduce_options *options, GError **error)
{
    const char *const paths[] = {options->input, NULL};
    g_autoptr(results_t) results =
        check_input(options->input, error) ? check_inputs(&options->check, paths, error) : NULL;
    struct reduction reduction = {.options = options};

    if (!results || !choose_finding(results, options->finding, &reduction.choice, error))
        return false;

    g_autofree char *scratch = g_dir_make_tmp("unwindiff-reduce-XXXXXX", error);

    if (!scratch)
        return false;
    reduction.spec = spec_as_given(options, reduction.choice.run->unwinder_spec);
    reduction.trial_path = g_build_filename(scratch, "trial", NULL);

    bool is_written = reduce_sample(&reduction, error);

    folder_remove(scratch);
    g_free(reduction.trial_path);
    return is_written;
}
