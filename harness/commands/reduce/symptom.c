#include "harness/commands/reduce/symptom.h"

#include "harness/check/findings.h"
#include "harness/system/text.h"

/* Under a name that the unwinder in question is unlikely to have. */
#define CONTROL_SPEC "control-of-reduce=builtin"

struct checker *symptom_checker_open(struct input *input, const char *spec, enum reference_choice reference,
                                     GError **error)
{
    char *specs[] = {(char *)spec, CONTROL_SPEC, NULL};
    struct checker_options options = {.unwinders = specs,
                                      .reference = reference,
                                      .gdb_selection = GDB_ALL,
                                      .always_ask = !input_has_truth(input)};

    return checker_open(input, &options, error);
}

static void identify(struct checker *checker, const struct checked_subject *checked, struct symptom *symptom)
{
    struct walk_setting setting = checker_setting(checker, checked);
    g_autofree char *id = finding_id(&setting, &checked->verdict);

    g_strlcpy(symptom->id, id, sizeof symptom->id);
}

bool symptom_observe(struct checker *checker, const struct sample *sample, struct symptom *symptom,
                     GError **error)
{
    const struct checked_subject *subject = checker->subjects->pdata[0],
                                 *control = checker->subjects->pdata[1];

    *symptom = (struct symptom){0};
    if (!sample->arch)
        return true;
    if (!checker_judge(checker, sample, error))
        return false;
    symptom->verdict = subject->verdict;
    symptom->control = control->verdict;
    if (outcome_is_failure(subject->verdict.outcome))
        identify(checker, subject, symptom);
    return true;
}

bool symptom_lead_up_to(struct checker *checker, uint64_t index, const struct sample **sample, GError **error)
{
    bool skips_gaps =
        checker->reference_is_stored && !checker->reference_is_true && !checker->options.always_ask;

    for (uint64_t next = 0; input_advance_to(checker->input, next, sample, error); next++) {
        if (next == index)
            return true;

        bool is_gap = skips_gaps && input_stored_answer(checker->input, "gdb")->status == STACK_UNASKED;

        if ((*sample)->arch && !is_gap && !checker_replay(checker, *sample, error))
            return false;
    }
    return false;
}

static uint64_t last_sample_of(const struct input *capture)
{
    return json_integer_value(json_object_get(input_metadata(capture), "samples")) - 1;
}

bool symptom_replay(const char *capture, const char *spec, enum reference_choice reference,
                    struct symptom *symptom, GError **error)
{
    g_autoptr(input_t) input = input_open(capture, NULL, error);
    g_autoptr(checker_t) checker = input ? symptom_checker_open(input, spec, reference, error) : NULL;
    const struct sample *sample;

    return checker && symptom_lead_up_to(checker, last_sample_of(input), &sample, error) &&
           symptom_observe(checker, sample, symptom, error);
}

/* How many frames, from the innermost, an unwinder has right. */
static uint32_t frames_right(const struct verdict *verdict)
{
    return outcome_is_failure(verdict->outcome) ? verdict->frame : UINT32_MAX;
}

static bool is_to_blame(const struct verdict *verdict)
{
    return outcome_is_failure(verdict->outcome) && cause_is_in(verdict->cause, UNWINDER_CAUSES | CFI_CAUSES);
}

static bool control_holds(const struct symptom *original, const struct symptom *trial, bool to_the_end)
{
    uint32_t needed = frames_right(&original->control);

    /* Bytes that were cleared must not look like a fault of the control's, or of the CFI. */
    if (is_to_blame(&trial->control) && frames_right(&trial->control) != needed)
        return false;
    return frames_right(&trial->control) >= (to_the_end ? needed : MIN(needed, original->verdict.frame + 1));
}

bool symptom_is_same(const struct symptom *original, const struct symptom *trial, bool to_the_end)
{
    const struct verdict *before = &original->verdict, *after = &trial->verdict;

    return strcmp(original->id, trial->id) == 0 && before->cause == after->cause &&
           before->reason == after->reason && before->frame == after->frame &&
           before->blamed_frame == after->blamed_frame && before->number == after->number &&
           control_holds(original, trial, to_the_end);
}
