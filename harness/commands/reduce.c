#include "harness/commands/reduce/reduce.h"
#include "harness/commands/check.h"
#include "harness/commands/command.h"
#include "harness/results/ranges.h"
#include "harness/samples/capture/destination.h"

static bool reduce_with(struct reduce_options *options, const char *sample_text, GError **error)
{
    g_autoptr(GArray) samples = ranges_new();
    uint64_t sample = 0;

    if (!command_number("--sample", sample_text, 0, G_MAXINT64, &sample, error))
        return false;
    ranges_add(samples, sample, sample);
    options->check.samples = sample_text ? samples : NULL;
    return reduce_finding(options, error);
}

static int run_reduce(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(check_arguments_t) arguments = {0};
    g_auto(guard_t) guard = {0};
    g_autofree char *finding = NULL;
    g_autofree char *output = NULL;
    g_autofree char *sample = NULL;
    gboolean keeps_all_frames = FALSE;
    const GOptionEntry entries[] = {
        {"finding", 0, 0, G_OPTION_ARG_FILENAME, &finding, "The finding's ID, as `check` shows it", "ID"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The capture to write", "DIR"},
        {"sample", 0, 0, G_OPTION_ARG_FILENAME, &sample,
         "Use this sample of the finding (default: its first)", "N"},
        {"all-frames", 0, 0, G_OPTION_ARG_NONE, &keeps_all_frames,
         "Keep what the outer frames need too, so that a mended unwinder is correct", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autofree GOptionEntry *checker_entries = checker_option_entries(&arguments);
    const GOptionEntry *const groups[] = {entries, checker_entries, NULL};

    if (!command_parse(command, groups, &argc, &argv, error))
        return STATUS_ERROR;
    if (argc != 1)
        return command_misused(command, "give one capture or perf.data file", error);
    if (!finding || !*finding || !output || !*output)
        return command_misused(command, "both --finding ID and -o DIR are needed", error);
    guard_add_inputs(&guard, argv);
    check_add_to_guard(&arguments, &guard);
    guard_add_output(&guard, output, &capture_output);
    if (!guard_check(&guard, error) || !check_prepare(&arguments, error))
        return STATUS_ERROR;

    struct reduce_options options = {
        .check = arguments.options,
        .input = argv[0],
        .output = output,
        .finding = finding,
        .keeps_all_frames = keeps_all_frames,
    };

    return reduce_with(&options, sample, error) ? STATUS_AS_EXPECTED : STATUS_ERROR;
}

COMMAND(reduce, .name = "reduce", .rank = 70, .operands = "INPUT --finding ID -o DIR",
        .summary = "Write the smallest capture that shows a finding, for a bug report or a corpus",
        .examples =
            "  unwindiff reduce capture/ --finding 3fa9c1d07e52 -o small/\n"
            "  unwindiff reduce -u mine=./adapter --all-frames capture/ --finding 3fa9 -o small/\n"
            "  unwindiff reduce --symfs board-root/ perf.data --finding 3fa9 --sample 812 -o small/\n",
        .run = run_reduce);
