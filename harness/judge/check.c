#include "harness/judge/check.h"

#include "harness/judge/completeness.h"
#include "harness/judge/scope.h"
#include "harness/judge/tally.h"
#include "harness/results/ranges.h"
#include "harness/results/results.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

/* The work on one input. */
struct hearing {
    const struct check_options *options;
    struct input *input;
    struct panel *panel;
    struct scope *scope;
    struct tally **tallies;  /* for each architecture, one for each seat; NULL until it has a sample */
    GPtrArray *completeness; /* one for each seat, or none */
    uint64_t judged;
};

static void append_option(GString *command, const char *option, const char *value)
{
    g_autofree char *word = shell_word(value);

    g_string_append_printf(command, "%s %s", option, word);
}

/* `spec` is named only if a plain `explain` would leave that unwinder out. */
static char *explain_command(const struct hearing *hearing, const char *spec)
{
    const struct check_options *options = hearing->options;
    const char *path = input_path(hearing->input);

    if (strcmp(path, "-") == 0)
        return NULL;

    GString *command = g_string_new("unwindiff explain");

    if (spec && !g_strv_contains((const char *[]){"builtin", "libunwind", "libdw", NULL}, spec) &&
        !g_strv_contains(input_stored_unwinders(hearing->input), spec))
        append_option(command, " -u", spec);
    if (options->symfs)
        append_option(command, " --symfs", options->symfs);
    if (input_has_truth(hearing->input) && !hearing->panel->reference_is_true)
        append_option(command, " --reference", "gdb");
    append_option(command, path[0] == '-' ? " --" : "", path);
    return g_string_free(command, FALSE);
}

static struct tally *tally_for(struct hearing *hearing, guint seat_index)
{
    const struct panel *panel = hearing->panel;
    const struct seat *seat = panel->seats->pdata[seat_index];
    struct tally **tally =
        &hearing->tallies[arch_index(panel->sample->arch) * panel->seats->len + seat_index];

    if (!*tally) {
        g_autofree char *command = explain_command(hearing, seat->spec);

        *tally = tally_create(panel, seat, command);
    }
    return *tally;
}

static void count_verdicts(struct hearing *hearing)
{
    struct panel *panel = hearing->panel;
    struct walk_setting unhelped = panel_setting(panel, NULL);

    if (hearing->scope && !scope_add_sample(hearing->scope, &unhelped))
        return;
    for (guint i = 0; i < panel->seats->len; i++) {
        const struct seat *seat = panel->seats->pdata[i];
        struct walk_setting setting = panel_setting(panel, seat);
        struct verdict verdict = seat->verdict;

        /* A failure in other code is not this code's, but the sample is not correct either. */
        if (hearing->options->only && outcome_is_failure(verdict.outcome) &&
            !outcome_is_fatal(verdict.outcome) && !scope_is_blamed(hearing->scope, &setting, &verdict))
            verdict.outcome = OUTCOME_UNJUDGED;
        tally_add(tally_for(hearing, i), &setting, &verdict);
    }
}

static bool judge_samples(struct hearing *hearing, GError **error)
{
    const char *path = input_path(hearing->input);
    const struct sample *sample;

    while (input_next(hearing->input, &sample, error)) {
        if (!sample)
            return hearing->judged || fail(error, "%s has no sample that can be unwound", path);
        if (hearing->options->samples && !ranges_contain(hearing->options->samples, sample->index))
            continue;
        if (sample->arch) {
            if (!panel_judge(hearing->panel, sample, error))
                return false;
            count_verdicts(hearing);
            if (!panel_check_witness(hearing->panel, error))
                return false;
            panel_remember_answers(hearing->panel);
            hearing->judged++;
        }
        for (guint i = 0; i < hearing->completeness->len; i++)
            completeness_add(hearing->completeness->pdata[i], hearing->panel->rows, sample,
                             sample->arch ? ((struct seat *)hearing->panel->seats->pdata[i])->answer : NULL);
        if (progress_due())
            progress_show("checking sample %" PRIu64 " of %s", sample->index, path);
    }
    return false;
}

static json_t *input_fields(struct hearing *hearing)
{
    const json_t *metadata = input_metadata(hearing->input);
    json_t *labels = json_object_get(metadata, "labels");
    const char *program = json_string_value(json_array_get(json_object_get(metadata, "command"), 0));
    g_autofree char *name = g_path_get_basename(program ?: input_path(hearing->input));
    json_t *fields = json_pack("{s:o, s:o, s:o, s:o, s:o}", "input", json_text(input_path(hearing->input)),
                               "capture_hash", json_text(input_content_hash(hearing->input)), "target",
                               json_text(json_member_text(labels, "target") ?: name), "kind",
                               json_text(json_member_text(labels, "kind")), "labels",
                               json_is_object(labels) ? json_deep_copy(labels) : json_object());

    if (json_member_text(metadata, "qemu"))
        json_object_set(fields, "qemu", json_object_get(metadata, "qemu"));
    if (hearing->options->symfs)
        json_object_set_new(fields, "symfs", json_text(hearing->options->symfs));
    return fields;
}

static const char *describe_gdb_selection(const struct panel *panel)
{
    if (panel->reference_is_stored)
        return "the samples that it was asked about while recording";
    if (panel->options.gdb_selection != GDB_SELECTED)
        return panel->options.gdb_selection == GDB_ALL ? "every sample" : "no sample";
    return "every sample where the unwinders disagree, and the first at each of the first " G_STRINGIFY(
        GDB_FIRST_VISITS) " pcs";
}

static bool add_results(struct hearing *hearing, json_t *results, GError **error)
{
    const char *path = input_path(hearing->input);
    g_autoptr(json_t) fields = input_fields(hearing);
    uint64_t skipped, skipped_period;

    for (size_t i = 0; i < arch_count() * hearing->panel->seats->len; i++) {
        if (!hearing->tallies[i])
            continue;

        json_t *run = json_copy(fields);

        json_object_update_new(run, tally_json(hearing->tallies[i]));
        if (!hearing->panel->referee)
            json_object_set_new(run, "advisory", json_string("GDB was not asked"));
        results_append(results, "runs", run);
    }
    recording_skipped(input_recording(hearing->input), &skipped, &skipped_period);
    for (guint i = 0; i < hearing->completeness->len; i++) {
        json_t *entry = json_pack("{s:o, s:o, s:I, s:s}", "input", json_text(path), "unwinder",
                                  json_text(((struct seat *)hearing->panel->seats->pdata[i])->subject->name),
                                  "without_user_registers", (json_int_t)skipped, "gdb_selection",
                                  describe_gdb_selection(hearing->panel));

        json_object_update_new(entry, completeness_json(hearing->completeness->pdata[i]));
        results_append(results, "completeness", entry);
    }

    json_t *cfi = hearing->scope ? scope_json(hearing->scope, path, error) : NULL;

    if (cfi)
        results_append(results, "cfi", cfi);
    return cfi || !hearing->scope;
}

static bool check_input(const struct check_options *options, const char *path, json_t *results,
                        GError **error)
{
    g_autoptr(input_t) input = input_open(path, options->symfs, error);

    if (!input)
        return false;

    struct panel_options panel_options = options->panel;
    bool is_measured = options->measure_completeness || !input_has_truth(input);

    panel_options.always_ask |= is_measured;

    g_autoptr(panel_t) panel = panel_open(input, &panel_options, error);

    if (!panel)
        return false;

    size_t tally_count = arch_count() * panel->seats->len;
    g_autofree struct tally **tallies = g_new0(struct tally *, tally_count);
    g_autoptr(GPtrArray) completeness = g_ptr_array_new_with_free_func((GDestroyNotify)completeness_destroy);
    struct hearing hearing = {options, input, panel, .tallies = tallies, .completeness = completeness};
    g_autofree char *command = explain_command(&hearing, NULL);

    if (options->only || options->strict_cfi)
        hearing.scope = scope_create(options->only, panel->rows, command);
    while (is_measured && completeness->len < panel->seats->len)
        g_ptr_array_add(completeness, completeness_create());

    bool is_done = judge_samples(&hearing, error) && add_results(&hearing, results, error);

    recording_warn_of_missing_files(input_recording(input));
    scope_destroy(hearing.scope);
    for (size_t i = 0; i < tally_count; i++)
        g_clear_pointer(&tallies[i], tally_destroy);
    return is_done;
}

json_t *check_inputs(const struct check_options *options, const char *const *paths, GError **error)
{
    g_autoptr(json_t) results = results_create();

    for (; *paths; paths++)
        if (!check_input(options, *paths, results, error))
            return NULL;
    progress_clear();
    return g_steal_pointer(&results);
}
