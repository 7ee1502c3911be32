#include "harness/commands/probe/probe.h"

#include "harness/commands/command.h"
#include "harness/system/message.h"

static int probe(char **operands, const struct probe_samples *samples, bool as_json, GError **error)
{
    g_autoptr(GPtrArray) arguments = probe_arguments_parse(operands + 2, error);
    g_autoptr(probe_program_t) program = arguments ? probe_program_open(operands[0], error) : NULL;
    g_autoptr(probe_function_t) function = program ? probe_function_find(program, operands[1], error) : NULL;
    struct probe_request request = {
        .program = program, .function = function, .arguments = arguments, .as_json = as_json};

    if (!function)
        return STATUS_ERROR;

    enum probe_result result = samples->input ? probe_print_values(&request, samples, error)
                                              : probe_print_definitions(&request, error);

    if (result == PROBE_FAILED)
        return STATUS_ERROR;
    return result == PROBE_RESOLVED ? STATUS_AS_EXPECTED : STATUS_CHECK_FAILED;
}

static int run_probe(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *input = NULL;
    g_autofree char *sample = NULL;
    g_autofree char *unwinder = NULL;
    g_autofree char *symfs = NULL;
    g_autofree char *format = NULL;
    const GOptionEntry options[] = {
        {"capture", 0, 0, G_OPTION_ARG_FILENAME, &input,
         "Print the values in this capture or perf.data, in each frame where FUNCTION is active", "INPUT"},
        {"sample", 0, 0, G_OPTION_ARG_FILENAME, &sample, "Only in this sample", "N"},
        {"unwinder", 'u', 0, G_OPTION_ARG_FILENAME, &unwinder,
         "Take the frames from this unwinder (default: the true stacks, or else builtin)", "NAME"},
        {"symfs", 0, 0, G_OPTION_ARG_FILENAME, &symfs, "Look for the recorded files under this folder",
         "DIR"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format, "text (the default) or jsonl", "FORMAT"},
        {0},
    };

    if (!command_parse(command, (const GOptionEntry *[]){options, NULL}, &argc, &argv, error))
        return STATUS_ERROR;
    if (argc < 3)
        return command_misused(command, "probe needs an ELF file, a function and a variable", error);
    if (!input && (sample || unwinder || symfs))
        return command_misused(command, "--sample, --unwinder and --symfs need --capture", error);
    if (format && strcmp(format, "text") != 0 && strcmp(format, "jsonl") != 0)
        return command_misused(command, "--format takes text or jsonl", error);

    struct probe_samples samples = {.input = input, .symfs = symfs, .unwinder = unwinder, .only_one = sample};

    if (!command_number("--sample", sample, 0, INT64_MAX, &samples.index, error))
        return STATUS_ERROR;
    return probe(argv, &samples, g_strcmp0(format, "jsonl") == 0, error);
}

COMMAND(probe, .name = "probe", .rank = 110, .operands = "ELF FUNCTION[:LINE] VARIABLE...",
        .summary = "Locate variables through the frame base and the CFA, in perf probe's syntax",
        .examples = "  unwindiff probe ./app update:3 lw.weight 'p->next' 'a[2]'\n"
                    "  unwindiff probe ./app update '$params'\n"
                    "  unwindiff probe ./app update lw --capture app.capture --sample 120\n",
        .run = run_probe);
