#include "harness/commands/bisect/comparison.h"
#include "harness/commands/command.h"
#include "harness/commands/inputs.h"
#include "harness/commands/outputs.h"
#include "harness/system/child.h"
#include "harness/system/message.h"
#include "harness/views/terminal/terminal.h"

static int run_compare(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(report_outputs_t) outputs = {0};
    g_autofree GOptionEntry *shared = report_option_entries(&outputs);
    g_autofree char *corpus = installed_path(CORPUS_CAPTURES);
    g_autofree char *symfs = NULL;
    g_auto(GStrv) architectures = NULL;
    g_auto(selection_t) selection = {0};
    const GOptionEntry own[] = {
        architectures_option_entry(&architectures),
        {"symfs", 0, 0, G_OPTION_ARG_FILENAME, &symfs, "Look for the recorded files under DIR", "DIR"},
        {0},
    };

    if (!command_parse(command, (const GOptionEntry *[]){shared, own, NULL}, &argc, &argv, error) ||
        !selection_name(&selection, architectures, error) || !guard_check_reports(&outputs, argv, error))
        return STATUS_ERROR;
    if (argc < 2)
        return command_misused(command, "name the old build and the new one, as -u of `check` takes them",
                               error);

    struct check_options options = {.symfs = symfs, .selection = &selection};
    g_auto(GStrv) inputs = inputs_list(argc > 2 ? argv + 2 : (char *[]){corpus, NULL}, error);
    g_autoptr(results_t) results = inputs ? comparison_run(options, argv[0], argv[1], inputs, error) : NULL;

    if (!results)
        return STATUS_ERROR;
    if (!report_outputs_have(&outputs, "-")) {
        results_print_failing_groups(results);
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
                    "  unwindiff compare --arch x86_64 v1=old/adapter v2=new/adapter captures/\n",
        .run = run_compare);
