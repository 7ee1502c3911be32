#include "harness/commands/command.h"
#include "harness/commands/delegate.h"
#include "harness/commands/outputs.h"
#include "harness/system/child.h"
#include "harness/system/message.h"

#define PYTEST_TESTS_FAILED 1
#define DEFAULT_WORK "unwindiff-suite"

struct suite_options {
    char **unwinders, **expectations;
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
    g_autofree char *work = g_canonicalize_filename(options->work ?: DEFAULT_WORK, NULL);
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

static int run_pytest(const struct suite_options *options, char **pytest_arguments, GError **error)
{
    g_autofree char *python = tool_find("/usr/bin/python3", "PYTHON", "python3-pytest-xdist", error);
    g_autofree char *prefix = installed_path(".");
    g_autofree char *tests = installed_path("share/unwindiff/suite/pytest/conformance/test_conformance.py");
    g_autofree char *replays = installed_path("share/unwindiff/suite/pytest/conformance/test_corpus.py");
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    if (!python)
        return STATUS_ERROR;

    /* With -I, a folder named pytest in the current one shadows nothing. With -B, the prefix is only read. */
    g_autofree char *probe =
        program_output((const char *[]){python, "-IBc", "import pytest, xdist", NULL}, NULL);

    if (!probe) {
        set_error(error, "%s lacks pytest or xdist; they are in the package python3-pytest-xdist", python);
        return STATUS_ERROR;
    }
    g_setenv("UNWINDIFF_BUILD", prefix, true);
    g_setenv("PYTHONDONTWRITEBYTECODE", "1", true);
    g_strv_builder_add_many(words, python, "-IBm", "pytest", "-q", replays, tests, NULL);
    add_choices(words, options);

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
        !guard_check_suite(options.work ?: DEFAULT_WORK, error))
        return STATUS_ERROR;
    return run_pytest(&options, argv, error);
}

COMMAND(suite, .name = "suite", .rank = 84, .operands = "[-- PYTEST-ARGUMENT...]",
        .summary = "Run the conformance suite against an unwinder",
        .examples = "  unwindiff suite -u mine=./adapter --expect mine.json\n"
                    "  unwindiff suite -u libdw -k 'aarch64 and signal'\n",
        .run = run_suite);
