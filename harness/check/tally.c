#include "harness/check/tally.h"

#include "harness/check/findings.h"
#include "harness/check/judge/right_values.h"
#include "harness/check/subjects/stored.h"
#include "harness/results/ranges.h"
#include "harness/system/text.h"

struct tally {
    json_t *fields;
    json_int_t samples, outcomes[OUTCOME_COUNT], causes[CAUSE_COUNT];
    json_int_t frames_checked, stack_pointers_checked, registers_checked;
    json_int_t leaning_on_gdb;
    GArray *correct;
    GTree *right_values;
    struct findings *findings;
};

struct tally *tally_create(const struct checker *checker, const struct checked_subject *checked,
                           const char *command)
{
    const struct unwinder_description *description = &checked->traits->description;
    struct tally *tally = g_new0(struct tally, 1);

    tally->fields = json_pack("{s:s, s:o, s:o, s:o, s:o, s:b, s:b, s:s}", "arch", checker->sample->arch->name,
                              "unwinder", json_text(checked->subject->name), "unwinder_version",
                              json_text(description->version ?: ""), "unwinder_spec",
                              json_text(checked->spec), "api", json_text(description->api ?: ""), "emulated",
                              checked->traits->emulated, "requested", checker->options.unwinders != NULL,
                              "reference", checker->reference_is_true ? "execution" : "gdb");
    json_object_set_new(tally->fields, "system_library", json_boolean(checked->subject->is_of_system));
    tally->correct = ranges_new();
    tally->right_values = right_values_table_new();
    tally->findings = findings_create(checked->subject->name, command);
    return tally;
}

void tally_destroy(struct tally *tally)
{
    findings_destroy(tally->findings);
    g_array_unref(tally->correct);
    g_tree_unref(tally->right_values);
    json_decref(tally->fields);
    g_free(tally);
}

void tally_add(struct tally *tally, const struct walk_setting *setting, const struct verdict *verdict)
{
    tally->samples++;
    if (strcmp(setting->reference->stop, STOP_GDB_FRAMES) == 0)
        tally->leaning_on_gdb++;
    tally->outcomes[verdict->outcome]++;
    tally->frames_checked += verdict->frames_checked;
    tally->stack_pointers_checked += verdict->stack_pointers_checked;
    tally->registers_checked += verdict->registers_checked;
    right_values_table_add(tally->right_values, setting->sample->index, right_values_count(setting, verdict));
    if (verdict->outcome == OUTCOME_CORRECT) {
        ranges_add(tally->correct, setting->sample->index, setting->sample->index);
    } else if (outcome_is_failure(verdict->outcome)) {
        tally->causes[verdict->cause]++;
        findings_add(tally->findings, setting, verdict);
    } else if (verdict->outcome == OUTCOME_UNSUPPORTED && tally->outcomes[OUTCOME_UNSUPPORTED] == 1) {
        json_object_set_new(tally->fields, "unsupported", json_text(setting->answer->detail));
    }
}

json_t *tally_json(const struct tally *tally)
{
    json_t *run = json_copy(tally->fields), *outcomes = json_object(), *causes = json_object();

    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        if (tally->outcomes[outcome])
            json_object_set_new(outcomes, outcome_name(outcome), json_integer(tally->outcomes[outcome]));
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (tally->causes[cause])
            json_object_set_new(causes, cause_name(cause), json_integer(tally->causes[cause]));
    if (tally->leaning_on_gdb)
        json_object_set_new(run, "outer_frames_from_gdb", json_integer(tally->leaning_on_gdb));
    json_object_update_new(
        run,
        json_pack("{s:I, s:o, s:o, s:o, s:I, s:I, s:I, s:o}", "samples", tally->samples, "outcomes", outcomes,
                  "causes", causes, "correct_ranges", ranges_to_json(tally->correct), "frames_checked",
                  tally->frames_checked, "stack_pointers_checked", tally->stack_pointers_checked,
                  "registers_checked", tally->registers_checked, "findings", findings_json(tally->findings)));
    json_object_set_new(run, "right_values", right_values_table_to_json(tally->right_values));
    return run;
}
