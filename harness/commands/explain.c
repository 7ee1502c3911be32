#include "harness/commands/check.h"
#include "harness/commands/command.h"
#include "harness/commands/explain/explanation.h"
#include "harness/results/ranges.h"

static int run_explain(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(check_arguments_t) arguments = {0};
    g_autofree GOptionEntry *checker = checker_option_entries(&arguments);
    g_autoptr(GArray) no_samples = ranges_new();
    gboolean alone = FALSE;
    const GOptionEntry own[] = {
        {"alone", 0, 0, G_OPTION_ARG_NONE, &alone, "Do not put the earlier samples to the adapters first",
         NULL},
        {0},
    };
    uint64_t index;

    if (!command_parse(command, (const GOptionEntry *[]){checker, own, NULL}, &argc, &argv, error))
        return STATUS_ERROR;
    if (argc != 2)
        return command_misused(command, "name an input and a sample's number", error);
    arguments.options.samples = alone ? no_samples : NULL;
    if (!command_number("SAMPLE", argv[1], 0, INT64_MAX, &index, error) ||
        !check_prepare(&arguments, error) || !explain_sample(&arguments.options, argv[0], index, error))
        return STATUS_ERROR;
    return STATUS_AS_EXPECTED;
}

COMMAND(explain, .name = "explain", .rank = 40, .operands = "INPUT SAMPLE",
        .summary = "Show one sample: all stacks side by side, the CFI row and the cause",
        .examples = "  unwindiff explain app.capture 73\n"
                    "  unwindiff explain -u mine=./adapter -u libdw app.capture 73\n",
        .run = run_explain);
