/* Explains a finding of the suite by its case's name, so that the command works on any machine. */
#include "harness/commands/check.h"
#include "harness/commands/command.h"
#include "harness/commands/explain/explanation.h"
#include "harness/commands/inputs.h"
#include "harness/commands/suite_python.h"
#include "harness/system/child.h"
#include "harness/system/message.h"

/* Python's -I ignores PYTHONPATH, so the suite's folder is the first argument. */
static const char run_module[] = "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); "
                                 "runpy.run_module('conformance.reproduce', run_name='__main__')";

struct reproduce_options {
    char *finding, *sample, *work;
    gboolean is_of_corpus, is_in_process;
};

static char *find_in_corpus(const char *name, GError **error)
{
    g_autofree char *corpus = installed_path(CORPUS_CAPTURES);
    g_autofree char *capture = g_build_filename(corpus, name, NULL);

    if (g_file_test(capture, G_FILE_TEST_IS_DIR) && !is_folder_of_inputs(capture))
        return g_steal_pointer(&capture);
    set_error(error, "the corpus has no capture %s; they are named KIND/TARGET-ARCH, as in %s", name, corpus);
    return NULL;
}

static char *record_case(const char *name, const struct reproduce_options *options, GError **error)
{
    g_autofree char *python = suite_python_prepare(error);
    g_autofree char *modules = installed_path("share/unwindiff/suite/pytest");
    const char *work = options->work ?: SUITE_WORK, *kind = options->is_in_process ? "in-process" : "capture";
    char *capture = python ? program_output((const char *[]){python, SUITE_PYTHON_FLAGS, "-c", run_module,
                                                             modules, name, work, kind, NULL},
                                            error)
                           : NULL;

    return capture ? g_strchomp(capture) : NULL;
}

/* Another compiler, libc or folder moves the samples' numbers, but not a finding's ID. */
static bool find_sample(const struct check_options *check, const char *capture,
                        const struct reproduce_options *options, uint64_t *sample, GError **error)
{
    g_autoptr(results_t) results = check_inputs(check, (const char *[]){capture, NULL}, error);
    const struct finding *found = NULL;

    if (!results)
        return false;
    list_foreach (const struct run, run, results->runs) {
        list_foreach (const struct finding, finding, run->findings) {
            if (strcmp(finding->id, options->finding) != 0)
                continue;
            if (options->sample && ranges_contain(finding->ranges, *sample))
                return true;
            found = found ?: finding;
        }
    }
    if (!found && !options->sample)
        return fail(error, "%s does not have finding %s", capture, options->finding);
    if (!found)
        message("finding %s does not occur here; this is what sample %" PRIu64 " gives now", options->finding,
                *sample);
    else if (options->sample)
        message("here finding %s is at sample %" PRIu64 ", not %" PRIu64, found->id, found->first_sample,
                *sample);
    *sample = found ? found->first_sample : *sample;
    return true;
}

static int run_reproduce(const struct command *command, int argc, char **argv, GError **error)
{
    static struct reproduce_options options;
    g_auto(check_arguments_t) arguments = {0};
    g_autofree GOptionEntry *checker = checker_option_entries(&arguments);
    const GOptionEntry own[] = {
        {"finding", 0, 0, G_OPTION_ARG_FILENAME, &options.finding, "The finding to explain", "ID"},
        {"sample", 0, 0, G_OPTION_ARG_FILENAME, &options.sample,
         "The sample to explain, unless the finding has moved to others", "N"},
        {"corpus", 0, 0, G_OPTION_ARG_NONE, &options.is_of_corpus,
         "Take the frozen capture of that name, and record nothing", NULL},
        {"in-process", 0, 0, G_OPTION_ARG_NONE, &options.is_in_process,
         "Record the case with the in-process unwinders", NULL},
        {"work", 0, 0, G_OPTION_ARG_FILENAME, &options.work,
         "Keep the program and its capture here (default: " SUITE_WORK ")", "DIR"},
        {0},
    };
    uint64_t sample = 0;

    if (!command_parse(command, (const GOptionEntry *[]){own, checker, NULL}, &argc, &argv, error))
        return STATUS_ERROR;
    if (argc != 1 || (!options.finding && !options.sample))
        return command_misused(command, "name one case of the suite, and --finding or --sample", error);
    if (!command_number("--sample", options.sample, 0, INT64_MAX, &sample, error) ||
        !check_prepare(&arguments, error))
        return STATUS_ERROR;

    g_autofree char *capture =
        options.is_of_corpus ? find_in_corpus(argv[0], error) : record_case(argv[0], &options, error);

    if (!capture || (options.finding && !find_sample(&arguments.options, capture, &options, &sample, error)))
        return STATUS_ERROR;
    message("the capture is %s", capture);
    return explain_sample(&arguments.options, capture, sample, error) ? STATUS_AS_EXPECTED : STATUS_ERROR;
}

COMMAND(reproduce, .name = "reproduce", .rank = 85, .operands = "CASE",
        .summary = "Record one case of the suite, and explain a finding in it",
        .examples = "  unwindiff reproduce -u libdw --sample 12 basic/leaf-aarch64-clang-Os-fp-protected\n"
                    "  unwindiff reproduce -u mine=./adapter --finding 3fa9c1d07e52 --corpus "
                    "basic/call_chain-x86_64\n",
        .run = run_reproduce);
