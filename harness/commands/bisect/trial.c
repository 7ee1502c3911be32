#include "harness/commands/bisect/trial.h"

#include "harness/commands/bisect/job.h"
#include "harness/commands/explain/explanation.h"
#include "harness/system/child.h"
#include "harness/system/folder.h"
#include "harness/system/message.h"

bool trial_check_inputs(const struct trial *trial, GError **error)
{
    for (char *const *path = trial->inputs; !trial->record && *path; path++) {
        if (strcmp(*path, "-") == 0)
            return fail(error, "bisect reads its input many times, so that cannot be a pipe");

        g_autoptr(input_t) input = input_open(*path, trial->options.symfs, error);

        if (!input)
            return false;
    }
    return true;
}

/* `path` is the unwinder that it should make, and `name` is that as the user gave it. */
static bool build(struct trial *trial, const char *checkout, const char *path, const char *name,
                  GError **error)
{
    g_auto(job_t) job = {.directory = checkout};

    g_clear_pointer(&trial->failed_build_log, g_free);
    if (trial->build && !job_run(&job, (const char *[]){"sh", "-c", trial->build, NULL}, error))
        return false;
    if (job.status == 0 && g_file_test(path, G_FILE_TEST_EXISTS))
        return true;

    g_autofree char *ending = child_describe_status(job.status);

    trial->failed_build_log = g_strdup(job.log);
    if (job.status == 0)
        return fail(error, "%s does not exist%s", name, trial->build ? " after the build" : "");
    return fail(error, "the build %s%s%s", ending, *job.log ? ":\n" : "", job_last_lines(&job));
}

static bool record(struct trial *trial, const char *spec, GError **error)
{
    if (!trial->scratch && !(trial->scratch = g_dir_make_tmp("unwindiff-step-XXXXXX", error)))
        return false;
    if (!trial->capture)
        trial->capture = g_build_filename(trial->scratch, "capture", NULL);
    return trial->record(trial->data, spec, trial->capture, error);
}

struct results *trial_run(struct trial *trial, const char *checkout, const char *only_input, GError **error)
{
    size_t name_length = strcspn(trial->unwinder, "=/");
    bool is_named = name_length > 0 && trial->unwinder[name_length] == '=';
    const char *relative = is_named ? trial->unwinder + name_length + 1 : trial->unwinder;
    g_autofree char *name = is_named ? g_strndup(trial->unwinder, name_length) : g_strdup("candidate");
    g_autofree char *folder = g_canonicalize_filename(checkout, NULL);
    g_autofree char *path = g_canonicalize_filename(relative, folder);
    g_autofree char *spec = g_strconcat(name, "=", path, NULL);

    if (!build(trial, checkout, path, relative, error))
        return NULL;
    if (trial->record && !record(trial, spec, error))
        return NULL;
    g_free(trial->unwinders[0]);
    trial->unwinders[0] = g_strdup(trial->record ? name : spec);
    trial->options.checker.unwinders = trial->unwinders;

    const char *one[] = {trial->record ? trial->capture : only_input, NULL};

    return check_inputs(&trial->options, one[0] ? one : (const char *const *)trial->inputs, error);
}

bool trial_explain(const struct trial *trial, const char *input, uint64_t sample, GError **error)
{
    return explain_sample(&trial->options, trial->record ? trial->capture : input, sample, error);
}

void trial_clear(struct trial *trial)
{
    if (trial->scratch)
        folder_remove(trial->scratch);
    g_free(trial->scratch);
    g_free(trial->capture);
    g_free(trial->failed_build_log);
    g_free(trial->unwinders[0]);
}
