#include "harness/check/check.h"

#include "harness/catalog/catalog.h"
#include "harness/check/completeness.h"
#include "harness/check/scope.h"
#include "harness/check/tally.h"
#include "harness/results/ranges.h"
#include "harness/results/results.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

/* With perf's usual stack size, this many fit an adapter's pipe twice: for its full and its fast path. */
#define SAMPLES_AHEAD 56

/* The work on one input. */
struct input_check {
    const struct check_options *options;
    struct input *input;
    struct checker *checker;
    struct scope *scope;
    struct tally **tallies;  /* for each architecture, one for each subject; NULL until it has a sample */
    GPtrArray *completeness; /* one for each subject, or none */
    size_t first_entry;      /* of this input, in the results' completeness */
    uint64_t judged;
    uint64_t considered, left_out; /* architectures, by arch_index() */
};

static void append_option(GString *command, const char *option, const char *value)
{
    g_autofree char *word = shell_word(value);

    g_string_append_printf(command, "%s %s", option, word);
}

/* `spec` is named only if a plain `explain` would leave that unwinder out. */
static char *explain_command(const struct input_check *check, const char *spec)
{
    const struct check_options *options = check->options;
    const char *path = input_path(check->input);

    if (strcmp(path, "-") == 0)
        return NULL;

    GString *command = g_string_new("unwindiff explain");

    if (spec && !catalog_has(spec, CATALOG_DEFAULT) &&
        !g_strv_contains(input_stored_unwinders(check->input), spec))
        append_option(command, " -u", spec);
    if (options->symfs)
        append_option(command, " --symfs", options->symfs);
    if (input_has_truth(check->input) && !check->checker->reference_is_true)
        append_option(command, " --reference", "gdb");
    append_option(command, path[0] == '-' ? " --" : "", path);
    return g_string_free(command, FALSE);
}

static struct tally *tally_for(struct input_check *check, guint subject_index)
{
    const struct checker *checker = check->checker;
    const struct checked_subject *checked = checker->subjects->pdata[subject_index];
    struct tally **tally =
        &check->tallies[arch_index(checker->sample->arch) * checker->subjects->len + subject_index];

    if (!*tally) {
        g_autofree char *command = explain_command(check, checked->spec);

        *tally = tally_create(checker, checked, command);
    }
    return *tally;
}

static void count_verdicts(struct input_check *check)
{
    struct checker *checker = check->checker;
    struct walk_setting unhelped = checker_setting(checker, NULL);

    if (check->scope && !scope_add_sample(check->scope, &unhelped))
        return;
    for (guint i = 0; i < checker->subjects->len; i++) {
        const struct checked_subject *checked = checker->subjects->pdata[i];
        struct walk_setting setting = checker_setting(checker, checked);
        struct verdict verdict = checked->verdict;

        /* A failure in other code is not this code's, but the sample is not correct either. */
        if (check->options->only && outcome_is_failure(verdict.outcome) &&
            !outcome_is_fatal(verdict.outcome) && !scope_is_blamed(check->scope, &setting, &verdict))
            verdict.outcome = OUTCOME_UNJUDGED;
        tally_add(tally_for(check, i), &setting, &verdict);
    }
}

static void measure_completeness(struct input_check *check, const struct sample *sample)
{
    const struct stack_observer *observer = check->options->observer;

    for (guint i = 0; i < check->completeness->len; i++) {
        const struct checked_subject *checked = check->checker->subjects->pdata[i];
        const struct stack *answer = sample->arch ? checked->answer : NULL;
        struct shortfall shortfall = find_shortfall(check->checker->rows, checked->tables, sample, answer);

        completeness_meter_add(check->completeness->pdata[i], sample, &shortfall);
        if (observer)
            observer->add(observer->data, check->first_entry + i, input_recording(check->input), sample,
                          answer, &shortfall);
    }
}

static bool consider(struct input_check *check, const struct arch *arch, bool *is_judged, GError **error)
{
    uint64_t bit = UINT64_C(1) << arch_index(arch);

    *is_judged = !(check->left_out & bit);
    if (!check->options->selection || check->considered & bit)
        return true;
    if (!selection_consider(check->options->selection, check->checker, arch, is_judged, error))
        return false;
    check->considered |= bit;
    check->left_out |= *is_judged ? 0 : bit;
    return true;
}

static bool judge_samples(struct input_check *check, GError **error)
{
    const char *path = input_path(check->input);
    const struct selection *selection = check->options->selection;
    /* A capture has one architecture. In a recording, the samples of another may be passed over. */
    bool is_capture = input_metadata(check->input);
    bool may_pass_over = !is_capture && selection && (selection->named || selection->on_decline);
    const struct sample *sample;

    if (!check->options->samples && !may_pass_over)
        input_read_ahead(check->input, SAMPLES_AHEAD);
    while (input_next(check->input, &sample, error)) {
        bool is_judged = true;

        if (!sample)
            return check->judged || check->left_out ||
                   fail(error, "%s has no sample that can be unwound", path);
        if (check->options->samples && !ranges_contain(check->options->samples, sample->index))
            continue;
        if (sample->arch && !consider(check, sample->arch, &is_judged, error))
            return false;
        if (!is_judged && is_capture)
            return true;
        if (!is_judged)
            continue;
        if (sample->arch) {
            size_t count;
            const struct sample *const *upcoming = input_upcoming(check->input, &count);

            checker_anticipate(check->checker, upcoming, count);
            if (!checker_judge(check->checker, sample, error))
                return false;
            count_verdicts(check);
            if (!checker_cross_check_worked(check->checker, error))
                return false;
            checker_remember_answers(check->checker);
            check->judged++;
        }
        measure_completeness(check, sample);
        if (progress_due())
            progress_show("checking sample %" PRIu64 " of %s", sample->index, path);
    }
    return false;
}

static void describe_input(const struct input_check *check, struct run *run)
{
    const json_t *metadata = input_metadata(check->input);
    const char *program = json_string_value(json_array_get(json_object_get(metadata, "command"), 0));
    g_autofree char *name = g_path_get_basename(program ?: input_path(check->input));
    const char *label;
    json_t *value;

    json_object_foreach (json_object_get(metadata, "labels"), label, value)
        if (json_is_string(value))
            pairs_obtain(&run->labels, label)->text = g_strdup(json_string_value(value));
    run->input = part_text(input_path(check->input));
    run->symfs = part_text(check->options->symfs);
    run->capture_hash = g_strdup(input_content_hash(check->input));
    run->target = part_text(run_label(run, "target") ?: name);
    run->kind = g_strdup(run_label(run, "kind"));
    run->qemu = g_strdup(json_member_text(metadata, "qemu"));
}

static const char *describe_gdb_selection(const struct checker *checker)
{
    if (checker->reference_is_stored)
        return "the samples that it was asked about while recording";
    if (checker->options.gdb_selection != GDB_SELECTED)
        return checker->options.gdb_selection == GDB_ALL ? "every sample" : "no sample";
    return "every sample where the unwinders disagree, and the first at each of the first " G_STRINGIFY(
        GDB_FIRST_VISITS) " pcs";
}

static bool add_results(struct input_check *check, struct results *results, GError **error)
{
    const char *path = input_path(check->input);
    const struct selection *selection = check->options->selection;
    uint64_t skipped, skipped_period;

    if (!check->judged)
        return true;
    for (size_t i = 0; i < arch_count() * check->checker->subjects->len; i++) {
        if (!check->tallies[i])
            continue;

        struct run *run = tally_finish(check->tallies[i]);

        describe_input(check, run);
        if (!check->checker->reference_source)
            run->advisory = g_strdup("GDB was not asked");
        if (!selection || selection_keeps_run(selection, run))
            parts_add(&results->runs, run);
    }
    recording_skipped(input_recording(check->input), &skipped, &skipped_period);
    for (guint i = 0; i < check->completeness->len; i++) {
        const struct checked_subject *checked = check->checker->subjects->pdata[i];
        struct completeness *entry = parts_add_new(&results->completeness, &completeness_schema);

        entry->input = part_text(path);
        entry->unwinder = part_text(checked->subject->name);
        entry->without_user_registers = skipped;
        entry->gdb_selection = g_strdup(describe_gdb_selection(check->checker));
        completeness_meter_read(check->completeness->pdata[i], entry);
    }

    const struct cfi_check *cfi = check->scope ? scope_finish(check->scope, path, error) : NULL;

    if (cfi)
        parts_add(&results->cfi, cfi);
    return cfi || !check->scope;
}

static bool check_input(const struct check_options *options, const char *path, struct results *results,
                        GError **error)
{
    g_autoptr(input_t) input = input_open(path, options->symfs, error);

    if (!input)
        return false;

    struct checker_options checker_options = options->checker;
    bool is_measured = options->measure_completeness || !input_has_truth(input);

    checker_options.always_ask |= is_measured;

    g_autoptr(checker_t) checker = checker_open(input, &checker_options, error);

    if (!checker)
        return false;

    size_t tally_count = arch_count() * checker->subjects->len;
    g_autofree struct tally **tallies = g_new0(struct tally *, tally_count);
    g_autoptr(GPtrArray) completeness =
        g_ptr_array_new_with_free_func((GDestroyNotify)completeness_meter_destroy);
    struct input_check check = {options,
                                input,
                                checker,
                                .tallies = tallies,
                                .completeness = completeness,
                                .first_entry = list_length(results->completeness)};
    g_autofree char *command = explain_command(&check, NULL);

    if (options->only || options->strict_cfi)
        check.scope = scope_create(options->only, checker->rows, command);
    while (is_measured && completeness->len < checker->subjects->len)
        g_ptr_array_add(completeness, completeness_meter_create());

    bool is_done = judge_samples(&check, error) && add_results(&check, results, error);

    recording_warn_of_missing_files(input_recording(input));
    if (options->observer)
        options->observer->end_input(options->observer->data);
    scope_destroy(check.scope);
    for (size_t i = 0; i < tally_count; i++)
        g_clear_pointer(&tallies[i], tally_destroy);
    return is_done;
}

struct results *check_inputs(const struct check_options *options, const char *const *paths, GError **error)
{
    g_autoptr(results_t) results = results_create();

    for (; *paths; paths++)
        if (!check_input(options, *paths, results, error))
            return NULL;
    progress_clear();
    if (options->selection && !selection_check_remainder(options->selection, results, error))
        return NULL;
    return g_steal_pointer(&results);
}
