#include "harness/check/selection.h"
#include "harness/commands/command.h"
#include "harness/commands/delegate.h"
#include "harness/commands/inputs.h"
#include "harness/commands/outputs.h"
#include "harness/commands/suite_python.h"
#include "harness/results/expectations.h"
#include "harness/system/child.h"
#include "harness/system/message.h"

#define PYTEST_TESTS_FAILED 1

struct suite_options {
    char **unwinders, **expectations, **architectures;
    char *work, *selection, *jobs, *shard;
    gboolean is_full;
};

static void add_option(GStrvBuilder *words, const char *option, const char *value)
{
    g_autofree char *word = g_strconcat(option, value, NULL);

    if (value)
        g_strv_builder_add(words, word);
}

static void add_choices(GStrvBuilder *words, const struct suite_options *options)
{
    g_autofree char *work = g_canonicalize_filename(options->work ?: SUITE_WORK, NULL);
    g_autofree char *cache = g_build_filename(work, "pytest-cache", NULL);

    add_option(words, "--work=", work);
    add_option(words, "--override-ini=cache_dir=", cache);
    add_option(words, "--numprocesses=", options->jobs ? options->jobs : "auto");
    add_option(words, "--dist=", "loadgroup");
    add_option(words, "--shard=", options->shard);
    for (char **unwinder = options->unwinders; unwinder && *unwinder; unwinder++)
        add_option(words, "--unwinder=", *unwinder);
    for (char **file = options->expectations; file && *file; file++)
        add_option(words, "--expect=", *file);
    if (options->selection)
        g_strv_builder_add_many(words, "-k", options->selection, NULL);
    if (options->is_full)
        g_strv_builder_add(words, "--full");
}

/* Says hello on each architecture, so that nothing is recorded for an unwinder that would decline it. */
static bool add_declines(GStrvBuilder *words, const char *spec, struct input *input,
                         const struct selection *selection, GError **error)
{
    g_autoptr(subject_t) subject = subject_open(spec, input, 0, error);
    const char *reason = NULL;
    uint64_t declined = 0;
    bool has_any = false;

    for (size_t i = 0; subject && i < arch_count(); i++) {
        if (!selection_allows(selection, arch_at(i)))
            continue;

        const struct subject_traits *traits = subject_describe(subject, arch_at(i), error);

        if (!traits)
            return false;
        has_any |= !traits->description.unsupported;
        declined |= traits->description.unsupported ? UINT64_C(1) << i : 0;
        reason = reason ?: traits->description.unsupported;
    }
    if (!declined)
        return subject;

    g_autofree char *names = architectures_describe(declined);
    g_autofree char *value = g_strconcat(names, ":", spec, NULL);

    if (selection->named || !has_any)
        return fail(error, "%s declines %s, which %s: %s", subject->name, names,
                    selection->named ? "--arch names" : "leaves nothing to test", reason);
    message("skipping %s, which %s declines (%s)", names, subject->name, reason);
    add_option(words, "--declined=", value);
    return true;
}

static bool add_architectures(GStrvBuilder *words, const struct suite_options *options, GError **error)
{
    g_auto(selection_t) selection = {0};

    if (!selection_name(&selection, options->architectures, error))
        return false;
    for (size_t i = 0; i < arch_count() && selection.named; i++)
        if (selection_allows(&selection, arch_at(i)))
            add_option(words, "--arch=", arch_at(i)->name);
    if (!options->unwinders)
        return true;

    /* An unwinder is opened for an input. Any capture of the corpus will do, since no sample is sent. */
    g_autofree char *corpus = installed_path(CORPUS_CAPTURES);
    g_auto(GStrv) captures = inputs_list((char *[]){corpus, NULL}, error);
    g_autoptr(input_t) input = captures ? input_open(captures[0], NULL, error) : NULL;

    for (char **spec = options->unwinders; input && *spec; spec++)
        if (!add_declines(words, *spec, input, &selection, error))
            return false;
    return input;
}

/* Otherwise each of a thousand tests would fail for the same mistake. */
static bool check_options(const struct suite_options *options, GError **error)
{
    g_autoptr(GPtrArray) expectations = expectations_read(options->expectations, error);

    return expectations && guard_check_suite(options->work ?: SUITE_WORK, error);
}

static int run_pytest(const struct suite_options *options, char **pytest_arguments, GError **error)
{
    g_autofree char *python = suite_python_prepare(error);
    g_autofree char *tests = installed_path("share/unwindiff/suite/pytest/conformance/test_conformance.py");
    g_autofree char *replays = installed_path("share/unwindiff/suite/pytest/conformance/test_corpus.py");
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    if (!python)
        return STATUS_ERROR;
    g_strv_builder_add_many(words, python, SUITE_PYTHON_FLAGS, "-m", "pytest", "-q", replays, tests, NULL);
    add_choices(words, options);
    if (!add_architectures(words, options, error))
        return STATUS_ERROR;

    int status = delegate(words, pytest_arguments, error);

    return status == 0                     ? STATUS_AS_EXPECTED
           : status == PYTEST_TESTS_FAILED ? STATUS_CHECK_FAILED
                                           : STATUS_ERROR;
}

static int run_suite(const struct command *command, int argc, char **argv, GError **error)
{
    static struct suite_options options;
    const GOptionEntry entries[] = {
        {"unwinder", 'u', 0, G_OPTION_ARG_FILENAME_ARRAY, &options.unwinders,
         "Test this unwinder; may be repeated (default: all of ours)", "NAME"},
        {"expect", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.expectations,
         "Allow the failures in this file; may be repeated", "FILE"},
        architectures_option_entry(&options.architectures),
        {"work", 0, 0, G_OPTION_ARG_FILENAME, &options.work,
         "Keep captures, results and reports here (default: unwindiff-suite)", "DIR"},
        {"select", 'k', 0, G_OPTION_ARG_FILENAME, &options.selection,
         "Run only the tests that match, as with pytest's -k", "EXPRESSION"},
        {"jobs", 'j', 0, G_OPTION_ARG_STRING, &options.jobs, "Run this many at once (default: one a core)",
         "N"},
        {"shard", 0, 0, G_OPTION_ARG_STRING, &options.shard, "Run the Ith of N parts", "I/N"},
        {"full", 0, 0, G_OPTION_ARG_NONE, &options.is_full, "Take the whole toolchain matrix", NULL},
        {0},
    };

    if (!command_parse(command, (const GOptionEntry *[]){entries, NULL}, &argc, &argv, error) ||
        !check_options(&options, error))
        return STATUS_ERROR;
    return run_pytest(&options, argv, error);
}

COMMAND(suite, .name = "suite", .rank = 84, .operands = "[-- PYTEST-ARGUMENT...]",
        .summary = "Run the conformance suite against an unwinder",
        .examples = "  unwindiff suite -u mine=./adapter --expect mine.json\n"
                    "  unwindiff suite -u libdw --arch aarch64 -k signal\n",
        .run = run_suite);
