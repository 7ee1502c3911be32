#include "harness/subjects/stored.h"

#include "harness/system/message.h"
#include "harness/system/text.h"

struct stored_subject {
    struct subject subject;
    struct subject_traits traits;
    struct input *input;
    const char *stored_name; /* NULL for the true stacks */
};

static const struct subject_traits *describe(struct subject *subject, const struct arch *arch, GError **error)
{
    (void)arch, (void)error;
    return &((struct stored_subject *)subject)->traits;
}

static const struct stack *collect(struct subject *subject, const struct sample *sample, unsigned flags,
                                   GError **error)
{
    const struct stored_subject *stored = (struct stored_subject *)subject;

    (void)sample, (void)flags, (void)error;
    return stored->stored_name ? input_stored_answer(stored->input, stored->stored_name)
                               : input_truth(stored->input);
}

static void destroy(struct subject *subject)
{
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
