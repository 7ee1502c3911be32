#include "harness/check/subjects/stored.h"

#include "harness/system/message.h"
#include "harness/system/text.h"

struct stored_subject {
    struct subject subject;
    struct subject_traits traits;
    struct input *input;
    const char *stored_name; /* NULL for the true stacks */
    struct stack *executed;  /* for the reference alone: room for a true stack without GDB's frames */
};

static const struct subject_traits *describe(struct subject *subject, const struct arch *arch, GError **error)
{
    (void)arch, (void)error;
    return &((struct stored_subject *)subject)->traits;
}

/* In a recording of one call after a distant start, it was GDB that found the root, at whatever depth. */
static bool has_roots_from_gdb(const struct input *input)
{
    const json_t *metadata = input_metadata(input);

    return g_strcmp0(json_member_text(metadata, "outer_frames"), "gdb") == 0 &&
           json_integer_value(json_object_get(metadata, "calls")) == 1;
}

static const struct stack *without_frames_of_gdb(const struct stored_subject *stored)
{
    const struct stack *truth = input_truth(stored->input);
    size_t count = 0;

    while (count < truth->count && truth->frames[count].method != METHOD_GDB)
        count++;
    if (count == truth->count && !(stack_reached_root(truth) && has_roots_from_gdb(stored->input)))
        return truth;
    stack_copy(stored->executed, truth, count);
    stack_stop(stored->executed, STOP_GDB_FRAMES, "execution did not show the outer frames");
    return stored->executed;
}

static const struct stack *collect(struct subject *subject, const struct sample *sample, unsigned flags,
                                   GError **error)
{
    const struct stored_subject *stored = (struct stored_subject *)subject;

    (void)sample, (void)flags, (void)error;
    if (stored->executed)
        return without_frames_of_gdb(stored);
    return stored->stored_name ? input_stored_answer(stored->input, stored->stored_name)
                               : input_truth(stored->input);
}

static void destroy(struct subject *subject)
{
    g_free(((struct stored_subject *)subject)->executed);
    g_free(subject);
}

static const struct subject_operations operations = {
    .describe = describe, .collect = collect, .destroy = destroy};

static struct subject *create(struct input *input, const char *stored_name,
                              struct unwinder_description description)
{
    struct stored_subject *stored = g_new0(struct stored_subject, 1);

    stored->subject.operations = &operations;
    stored->traits = (struct subject_traits){.description = description, .sees_all_memory = true};
    stored->input = input;
    stored->stored_name = stored_name;
    return &stored->subject;
}

struct subject *stored_subject_open(struct input *input, const char *name)
{
    size_t index = 0;

    while (strcmp(input_stored_unwinders(input)[index], name) != 0)
        index++;

    const json_t *entry = json_array_get(json_object_get(input_metadata(input), "unwinders"), index);
    struct unwinder_description description = {
        .name = input_stored_unwinders(input)[index],
        .version = json_member_text(entry, "version") ?: "",
        .api = json_member_text(entry, "api") ?: "",
    };

    return create(input, description.name, description);
}

struct subject *execution_subject_open(struct input *input, GError **error)
{
    if (!input_has_truth(input)) {
        set_error(error, "%s has no true stacks; only `unwindiff record` stores them", input_path(input));
        return NULL;
    }
    return create(input, NULL, (struct unwinder_description){.name = "execution", .version = "", .api = ""});
}

struct subject *execution_reference_open(struct input *input, GError **error)
{
    struct subject *subject = execution_subject_open(input, error);

    if (subject) {
        subject->name = g_strdup("execution");
        ((struct stored_subject *)subject)->executed = g_new0(struct stack, 1);
    }
    return subject;
}
