#include "harness/commands/regmap/cases.h"

#include "harness/check/check.h"
#include "harness/commands/regmap/names.h"
#include "harness/commands/regmap/program.h"
#include "harness/record/record.h"
#include "harness/results/ranges.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

#define NOT_REACHED UINT64_MAX

struct trial {
    const char *name;
    enum case_kind kind;
    uint64_t address;
    uint64_t sample;
};

static GArray *list_trials(const struct evidence *evidence)
{
    g_auto(GStrv) names = register_names(evidence->arch);
    GArray *trials = g_array_new(false, false, sizeof(struct trial));

    for (char **name = names; *name; name++)
        for (enum case_kind kind = 0; kind < CASE_KIND_COUNT; kind++) {
            g_autofree char *label = case_label(kind, *name);
            struct trial trial = {g_intern_string(*name), kind, evidence_label(evidence, label), NOT_REACHED};

            if (trial.address)
                g_array_append_val(trials, trial);
        }
    return trials;
}

/* Notes the sample at which each trial's rule is in force, in the trial and in `samples`. */
static bool find_samples(const char *capture, GArray *trials, GArray *samples, GError **error)
{
    g_autoptr(input_t) input = input_open(capture, NULL, error);
    const struct sample *sample = NULL;

    while (input && input_next(input, &sample, error)) {
        if (!sample)
            return ranges_count(samples) == trials->len ||
                   fail(error, "the generated program did not run each of its cases once");

        uint64_t pc = sample->snapshot.registers.value[arch_pc(sample->arch)];

        for (unsigned i = 0; i < trials->len; i++) {
            struct trial *trial = &g_array_index(trials, struct trial, i);

            if (trial->address == pc && trial->sample == NOT_REACHED) {
                trial->sample = sample->index;
                ranges_add(samples, sample->index, sample->index);
            }
        }
    }
    return false;
}

static const char *outcome_of(const struct run *run, uint64_t sample)
{
    if (ranges_contain(run->correct_ranges, sample))
        return outcome_name(OUTCOME_CORRECT);
    list_foreach (const struct finding, finding, run->findings)
        if (ranges_contain(finding->ranges, sample))
            return outcome_name(finding->outcome);
    return outcome_name(OUTCOME_UNJUDGED);
}

static json_t *describe_failure(const struct trial *trial, const char *outcome, const char *expected)
{
    static const char *const situations[CASE_KIND_COUNT] = {
        [CASE_CFA] = "carries the CFA",
        [CASE_RETURN_ADDRESS] = "holds the return address",
        [CASE_SAVED] = "is saved and overwritten",
    };
    g_autofree char *text = g_strdup_printf("%s where %s %s", outcome, trial->name, situations[trial->kind]);

    return json_pack("{s:s,s:s,s:s,s:s*}", "register", trial->name, "case", case_kind_name(trial->kind),
                     "message", text, "expected", expected);
}

/* unw_get_reg() answers UNW_REG_IP with the pc, so no table can give libunwind that number's register. */
static const char *excuse(const struct evidence *evidence, const struct run *run, const struct trial *trial)
{
    if (trial->kind == CASE_CFA && trial->name == evidence->libunwind_ip &&
        g_str_equal(run->unwinder, "libunwind"))
        return "libunwind.h makes this register's number UNW_REG_IP, so the library reads the pc for it";
    for (const struct known_limit *limit = arch_assembly(evidence->arch)->limits; limit && limit->unwinder;
         limit++)
        if (g_str_equal(run->unwinder, limit->unwinder) && word_matches(limit->registers, trial->name) &&
            word_matches(limit->cases, case_kind_name(trial->kind)))
            return limit->reason;
    return NULL;
}

static json_t *summarize_run(const struct evidence *evidence, const struct run *run, const GArray *trials)
{
    const char *unsupported = run->unsupported;
    json_t *cases = json_array(), *faults = json_array();

    for (unsigned i = 0; i < trials->len && !unsupported; i++) {
        const struct trial *trial = &g_array_index(trials, struct trial, i);
        const char *outcome = outcome_of(run, trial->sample);

        json_array_append_new(cases, json_pack("{s:s,s:s,s:s}", "register", trial->name, "case",
                                               case_kind_name(trial->kind), "outcome", outcome));
        if (!g_str_equal(outcome, "correct"))
            json_array_append_new(faults, describe_failure(trial, outcome, excuse(evidence, run, trial)));
    }
    return json_pack("{s:s,s:s?,s:s?,s:o,s:o}", "unwinder", run->unwinder, "version", run->unwinder_version,
                     "unsupported", unsupported, "cases", cases, "faults", faults);
}

json_t *cases_run(const struct evidence *evidence, char **unwinders, GError **error)
{
    g_autofree char *capture = g_build_filename(evidence->folder, "capture", NULL);
    g_autoptr(GArray) trials = list_trials(evidence);
    g_autoptr(GArray) samples = ranges_new();
    bool wants_gdb = !unwinders || g_strv_contains((const char *const *)unwinders, "gdb");
    struct record_options recording = {.gdb = wants_gdb ? ASK_FIRST_VISITS : ASK_NONE};
    struct check_options checking = {.checker.unwinders = unwinders, .samples = samples};

    if (!record_program(&recording, (char *[]){evidence->program, NULL}, capture, error) ||
        !find_samples(capture, trials, samples, error))
        return NULL;

    g_autoptr(results_t) results = check_inputs(&checking, (const char *[]){capture, NULL}, error);

    if (!results)
        return NULL;

    json_t *summaries = json_array();

    list_foreach (struct run, run, results->runs)
        json_array_append_new(summaries, summarize_run(evidence, run, trials));
    return summaries;
}
