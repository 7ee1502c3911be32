#include "harness/commands/reduce/reduce.h"

#include "harness/commands/reduce/choice.h"
#include "harness/commands/reduce/history.h"
#include "harness/commands/reduce/reduced_capture.h"
#include "harness/commands/reduce/symptom.h"
#include "harness/results/results.h"
#include "harness/samples/capture/layout.h"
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
    return reduced_capture_write(reduced, reduction->trial_path, placement, error) &&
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

/* The caller frees the range list. */
static char *list_earlier(const struct reduced_sample *reduced)
{
    g_autoptr(GArray) ranges = ranges_new();

    for (guint i = 0; i < reduced->earlier->len; i++)
        ranges_add(ranges, g_array_index(reduced->earlier, uint64_t, i),
                   g_array_index(reduced->earlier, uint64_t, i));
    return ranges_describe(ranges);
}

static void describe_history(struct reduced_sample *reduced)
{
    g_autofree char *earlier = list_earlier(reduced);

    if (*earlier)
        json_object_set_new(json_object_get(reduced->metadata, "reduced"), "earlier", json_string(earlier));
}

static bool fail_to_replay(const struct reduction *reduction, GError **error)
{
    if (*error)
        return false;
    return fail(error,
                "sample %" PRIu64
                " does not show the finding again, alone or after the samples before it: the unwinder's "
                "answer varies from run to run. Choose another with --sample",
                reduction->choice.finding->first_sample);
}

static bool shrink_and_write(struct reduction *reduction, struct reduced_sample *reduced, GError **error)
{
    /* Each trial of a hang takes as long as an adapter is given. */
    unsigned clearing_trials = reduction->original.verdict.outcome == OUTCOME_TIMEOUT ? 0 : CLEARING_TRIALS;

    describe_origin(reduction, reduced);
    if (!try_sample(reduction, reduced, error) &&
        (*error || !history_find(reduced, try_sample, reduction, error)))
        return fail_to_replay(reduction, error);
    describe_history(reduced);
    if (!shrink_sample(reduced, try_sample, reduction, clearing_trials, error))
        return false;
    /* What is about to be written is tried first, with real copies, so that no capture is left that fails. */
    if (!shows_finding(reduction, reduced, FILES_COPIED, error))
        return fail_to_replay(reduction, error);
    return reduced_capture_write(reduced, reduction->options->output, FILES_COPIED, error);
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

/* The earlier samples may have brought files of their own, so these are listed as they were written. */
static void print_history(const struct reduced_sample *reduced, const char *output)
{
    g_autofree char *samples = list_earlier(reduced);
    g_autofree char *text = g_strdup_printf("%s, kept whole: the finding does not show without %s", samples,
                                            reduced->earlier->len == 1 ? "it" : "them");
    g_autofree char *root = g_build_filename(output, CAPTURE_ROOT, NULL);
    g_autoptr(GPtrArray) files = folder_list_files(root, NULL);

    print_line("earlier", text);
    list_foreach (const char, file, files) {
        g_autofree char *path = g_strconcat("/", file, NULL);

        print_line("file", path);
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
    printf("%s shows finding %s in %s sample, which was sample %" PRIu64 "\n", output, reduction->original.id,
           reduced->earlier->len ? "its last" : "one", reduced->sample->index);
    print_line("finding", finding);
    print_line("stack", stack);
    if (reduced->earlier->len)
        print_history(reduced, options->output);
    else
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

/*
 * Without `replays_earlier`, which is quicker, the sample may not show the finding. That is no error, and
 * `*is_shown` tells.
 */
static bool reduce_sample(struct reduction *reduction, bool replays_earlier, bool *is_shown, GError **error)
{
    const struct reduce_options *options = reduction->options;
    g_autoptr(input_t) input = input_open(options->input, options->check.symfs, error);
    g_autoptr(checker_t) checker =
        input ? symptom_checker_open(input, reduction->spec, options->check.checker.reference, error) : NULL;
    const struct finding *finding = reduction->choice.finding;
    const struct sample *sample;
    struct reduced_sample reduced;

    if (!checker ||
        !(replays_earlier ? symptom_lead_up_to(checker, finding->first_sample, &sample, error)
                          : input_advance_to(input, finding->first_sample, &sample, error)) ||
        !symptom_observe(checker, sample, &reduction->original, error))
        return false;
    *is_shown = strcmp(reduction->original.id, finding->id) == 0 &&
                reduction->original.verdict.cause == finding->cause;
    if (!*is_shown)
        return true;
    reduced_sample_init(&reduced, input, sample, checker->reference);
    reduced.symfs = options->check.symfs;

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

static bool has_finding(const struct results *results, const char *id)
{
    list_foreach (const struct run, run, results->runs)
        list_foreach (const struct finding, finding, run->findings)
            if (g_str_has_prefix(finding->id, id))
                return true;
    return false;
}

static void keep_findings_of(struct results *results, uint64_t sample)
{
    list_foreach (struct run, run, results->runs) {
        for (guint i = list_length(run->findings); i-- > 0;) {
            struct finding *finding = run->findings->pdata[i];

            finding->first_sample = sample;
            if (!ranges_contain(finding->ranges, sample))
                g_ptr_array_remove_index(run->findings, i);
        }
    }
}

/* The sample of --sample is judged alone, and only if that shows no such finding, after all before it. */
static struct results *judge_input(const struct reduce_options *options, GError **error)
{
    const char *const paths[] = {options->input, NULL};
    struct check_options check = options->check;
    struct results *results = check_inputs(&check, paths, error);

    if (!results || !check.samples || has_finding(results, options->finding))
        return results;

    uint64_t sample = g_array_index(check.samples, struct range, 0).first;
    g_autoptr(GArray) samples = ranges_new();

    ranges_add(samples, 0, sample);
    check.samples = samples;
    part_release(results);
    if ((results = check_inputs(&check, paths, error)))
        keep_findings_of(results, sample);
    return results;
}

bool reduce_finding(const struct reduce_options *options, GError **error)
{
    g_autoptr(results_t) results = check_input(options->input, error) ? judge_input(options, error) : NULL;
    struct reduction reduction = {.options = options};

    if (!results || !choose_finding(results, options->finding, &reduction.choice, error))
        return false;

    g_autofree char *scratch = g_dir_make_tmp("unwindiff-reduce-XXXXXX", error);

    if (!scratch)
        return false;
    reduction.spec = spec_as_given(options, reduction.choice.run->unwinder_spec);
    reduction.trial_path = g_build_filename(scratch, "trial", NULL);

    bool is_shown = false;
    bool is_written = reduce_sample(&reduction, false, &is_shown, error) &&
                      (is_shown || reduce_sample(&reduction, true, &is_shown, error)) &&
                      (is_shown || fail_to_replay(&reduction, error));

    folder_remove(scratch);
    g_free(reduction.trial_path);
    return is_written;
}
