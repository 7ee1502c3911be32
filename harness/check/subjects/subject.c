#include "harness/check/subjects/subject.h"

#include "harness/catalog/catalog.h"
#include "harness/check/subjects/adapter.h"
#include "harness/check/subjects/gdb.h"
#include "harness/check/subjects/perf.h"
#include "harness/check/subjects/stored.h"
#include "harness/system/message.h"

/* `*is_word` says whether `what` is a name of ours, and not a path. */
static struct subject *open_unnamed(const char *what, struct input *input, unsigned flags, bool *is_word,
                                    GError **error)
{
    *is_word = true;
    if (g_strv_contains(input_stored_unwinders(input), what))
        return stored_subject_open(input, what);
    if (strcmp(what, "execution") == 0)
        return execution_subject_open(input, error);
    if (strcmp(what, "gdb") == 0)
        return gdb_subject_open(input, error);
    if (strcmp(what, "perf") == 0)
        return perf_subject_open(input, error);
    *is_word = catalog_has(what, CATALOG_ADAPTER);
    if (!*is_word && !strchr(what, '/') && !g_file_test(what, G_FILE_TEST_EXISTS)) {
        g_autofree char *names = catalog_list(CATALOG_ADAPTER | CATALOG_SPECIAL);

        set_error(error,
                  "there is no unwinder '%s'; -u takes %s, an unwinder that is stored in the capture, or "
                  "[NAME=]PATH of an adapter",
                  what, names);
        return NULL;
    }
    return adapter_subject_open(what, flags, error);
}

struct subject *subject_open(const char *spec, struct input *input, unsigned flags, GError **error)
{
    /* An "=" after a "/" is a part of the path. */
    size_t name_length = strcspn(spec, "=/");
    bool is_named = name_length && spec[name_length] == '=';
    const char *what = is_named ? spec + name_length + 1 : spec;
    bool is_word;
    struct subject *subject = open_unnamed(what, input, flags, &is_word, error);

    if (!subject)
        return NULL;
    subject->is_of_system = is_word && catalog_has(what, CATALOG_OF_SYSTEM);
    if (is_named || is_word) {
        g_free(subject->name);
        subject->name = is_named ? g_strndup(spec, name_length) : g_strdup(what);
    } else if (!subject->name) {
        subject->name = g_path_get_basename(what);
    }
    return subject;
}

void subject_close(struct subject *subject)
{
    if (!subject)
        return;

    g_autofree char *name = subject->name;

    subject->operations->destroy(subject);
}

const struct subject_traits *subject_describe(struct subject *subject, const struct arch *arch,
                                              GError **error)
{
    return subject->operations->describe(subject, arch, error);
}

void subject_anticipate(struct subject *subject, const struct sample *const *samples, size_t count)
{
    if (subject->operations->anticipate)
        subject->operations->anticipate(subject, samples, count);
}

bool subject_submit(struct subject *subject, const struct sample *sample, unsigned flags, GError **error)
{
    return !subject->operations->submit || subject->operations->submit(subject, sample, flags, error);
}

const struct stack *subject_collect(struct subject *subject, const struct sample *sample, unsigned flags,
                                    GError **error)
{
    return subject->operations->collect(subject, sample, flags, error);
}

const struct stack *subject_unwind(struct subject *subject, const struct sample *sample, unsigned flags,
                                   GError **error)
{
    return subject_submit(subject, sample, flags, error) ? subject_collect(subject, sample, flags, error)
                                                         : NULL;
}
