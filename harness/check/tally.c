#include "harness/check/tally.h"

#include "harness/check/findings.h"
#include "harness/check/judge/right_values.h"
#include "harness/check/steps.h"

struct tally {
    struct run *run;
    GTree *right_values; /* struct right_values to the group that has them */
    struct findings *findings;
    struct steps *steps;
};

static int compare_values(gconstpointer left_key, gconstpointer right_key)
{
    const struct right_values *left = left_key, *right = right_key;
    const uint64_t pairs[][2] = {{left->frames, right->frames},
                                 {left->stack_pointers, right->stack_pointers},
                                 {left->registers, right->registers},
                                 {left->wrong_registers, right->wrong_registers}};

    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return 0;
}

static int compare_groups(gconstpointer left, gconstpointer right)
{
    return compare_values(&(*(struct right_values_group *const *)left)->values,
                          &(*(struct right_values_group *const *)right)->values);
}

struct tally *tally_create(const struct checker *checker, const struct checked_subject *checked,
                           const char *command)
{
    const struct unwinder_description *description = &checked->traits->description;
    struct tally *tally = g_new(struct tally, 1);
    struct run *run = part_new(&run_schema);

    run->arch = g_strdup(checker->sample->arch->name);
    run->unwinder = part_text(checked->subject->name);
    run->unwinder_version = part_text(description->version ?: "");
    run->unwinder_spec = part_text(checked->spec);
    run->api = part_text(description->api ?: "");
    run->emulated = checked->traits->emulated;
    run->requested = optional_of(checker->options.unwinders != NULL);
    run->reference = g_strdup(checker->reference_is_true ? "execution" : "gdb");
    run->system_library = optional_of(checked->subject->is_of_system);
    run->correct_ranges = ranges_new();
    run->right_values = g_ptr_array_new_with_free_func(part_release);
    *tally = (struct tally){run, g_tree_new(compare_values), findings_create(checked->subject->name, command),
                            steps_create(description->lacks_debug_frame)};
    return tally;
}

void tally_destroy(struct tally *tally)
{
    steps_destroy(tally->steps);
    findings_destroy(tally->findings);
    g_tree_unref(tally->right_values);
    part_release(tally->run);
    g_free(tally);
}

static void add_right_values(struct tally *tally, uint64_t sample, struct right_values values)
{
    if (!values.frames)
        return;

    struct right_values_group *group = g_tree_lookup(tally->right_values, &values);

    if (!group) {
        group = parts_add_new(&tally->run->right_values, &right_values_group_schema);
        group->values = values;
        group->ranges = ranges_new();
        g_tree_insert(tally->right_values, &group->values, group);
    }
    ranges_add(group->ranges, sample, sample);
}

void tally_add(struct tally *tally, const struct walk_setting *setting, const struct verdict *verdict)
{
    struct run *run = tally->run;
    uint64_t sample = setting->sample->index;

    run->samples++;
    run->outer_frames_from_gdb += strcmp(setting->reference->stop, STOP_GDB_FRAMES) == 0;
    run->outcomes[verdict->outcome]++;
    run->frames_checked += verdict->frames_checked;
    run->stack_pointers_checked += verdict->stack_pointers_checked;
    run->registers_checked += verdict->registers_checked;
    add_right_values(tally, sample, right_values_count(setting, verdict));
    if (verdict->outcome == OUTCOME_CORRECT) {
        ranges_add(run->correct_ranges, sample, sample);
        steps_add_correct(tally->steps, setting);
    } else if (outcome_is_failure(verdict->outcome)) {
        run->causes[verdict->cause]++;
        steps_add_failure(tally->steps, setting, verdict, findings_add(tally->findings, setting, verdict));
    } else if (verdict->outcome == OUTCOME_UNSUPPORTED && !run->unsupported) {
        run->unsupported = part_text(setting->answer->detail);
    }
}

struct run *tally_finish(struct tally *tally)
{
    g_ptr_array_sort(tally->run->right_values, compare_groups);
    tally->run->findings = findings_list(tally->findings);
    steps_write_passed(tally->steps, tally->run);
    return tally->run;
}
