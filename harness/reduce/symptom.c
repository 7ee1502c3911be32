#include "harness/reduce/symptom.h"

#include "harness/judge/findings.h"
#include "harness/system/text.h"

/* Under a name that the unwinder in question is unlikely to have. */
#define CONTROL_SPEC "control-of-reduce=builtin"

struct panel *symptom_panel_open(struct input *input, const char *spec, enum reference_choice reference,
                                 GError **error)
{
    char *specs[] = {(char *)spec, CONTROL_SPEC, NULL};
    struct panel_options options = {.unwinders = specs, .reference = reference, .gdb_selection = GDB_ALL};

    return panel_open(input, &options, error);
}

static void identify(struct panel *panel, const struct seat *seat, struct symptom *symptom)
{
    struct walk_setting setting = panel_setting(panel, seat);
    struct findings *findings = findings_create(seat->subject->name, NULL);

    findings_add(findings, &setting, &seat->verdict);

    g_autoptr(json_t) list = findings_json(findings);

    g_strlcpy(symptom->id, json_member_text(json_array_get(list, 0), "id"), sizeof symptom->id);
    findings_destroy(findings);
}

bool symptom_observe(struct panel *panel, const struct sample *sample, struct symptom *symptom,
                     GError **error)
{
    const struct seat *subject = panel->seats->pdata[0], *control = panel->seats->pdata[1];

    *symptom = (struct symptom){0};
    if (!sample->arch)
        return true;
    if (!panel_judge(panel, sample, error))
        return false;
    symptom->verdict = subject->verdict;
    symptom->control = control->verdict;
    if (outcome_is_failure(subject->verdict.outcome))
        identify(panel, subject, symptom);
    return true;
}

bool symptom_replay(const char *capture, const char *spec, enum reference_choice reference,
                    struct symptom *symptom, GError **error)
{
    g_autoptr(input_t) input = input_open(capture, NULL, error);
    g_autoptr(panel_t) panel = input ? symptom_panel_open(input, spec, reference, error) : NULL;
    const struct sample *sample;

    return panel && input_advance_to(input, 0, &sample, error) &&
           symptom_observe(panel, sample, symptom, error);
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
