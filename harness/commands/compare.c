#include "harness/commands/bisect/comparison.h"
#include "harness/commands/command.h"
#include "harness/commands/outputs.h"
#include "harness/system/child.h"
#include "harness/system/message.h"
#include "harness/views/terminal/terminal.h"

#define CORPUS "share/unwindiff/suite/corpus/captures"

static int run_compare(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(report_outputs_t) outputs = {0};
    g_autofree GOptionEntry *shared = report_option_entries(&outputs);
    g_autofree char *corpus = installed_path(CORPUS);
    g_autofree char *symfs = NULL;
    const GOptionEntry own[] = {
        {"symfs", 0, 0, G_OPTION_ARG_FILENAME, &symfs, "Look for the recorded files under DIR", "DIR"},
        {0},
    };

    if (!command_parse(command, (const GOptionEntry *[]){shared, own, NULL}, &argc, &argv, error) ||
        !guard_check_reports(&outputs, argv, error))
        return STATUS_ERROR;
    if (argc < 2)
        return command_misused(command, "name the old build and the new one, as -u of `check` takes them",
                               error);

    g_autoptr(results_t) results = comparison_run((struct check_options){.symfs = symfs}, argv[0], argv[1],
                                                  argc > 2 ? argv + 2 : (char *[]){corpus, NULL}, error);

    if (!results)
        return STATUS_ERROR;
    if (!report_outputs_have(&outputs, "-")) {
        comparison_print_totals(results);
        results_print_conclusion(results);
    }
    if (!report_write(&outputs, results, error))
        return STATUS_ERROR;
    return results->passed.value ? STATUS_AS_EXPECTED : STATUS_CHECK_FAILED;
}

COMMAND(compare, .name = "compare", .rank = 75, .operands = "OLD NEW [INPUT...]",
        .summary = "Compare two builds of an unwinder, over the corpus unless inputs are given",
        .examples = "  unwindiff compare main/adapter branch/adapter\n"
                    "  unwindiff compare libdw ./my-libdw --markdown summary.md --html report.html\n"
                    "  unwindiff compare v1=old/adapter v2=new/adapter captures/\n",
        .run = run_compare);
