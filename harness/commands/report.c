#include "harness/views/report/report.h"

#include "harness/commands/command.h"
#include "harness/commands/outputs.h"
#include "harness/results/merge.h"
#include "harness/system/message.h"

static int run_report(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(report_outputs_t) outputs = {0};
    g_autofree GOptionEntry *options = report_option_entries(&outputs);
    g_auto(guard_t) guard = {0};
    bool is_whole;

    if (!command_parse(command, (const GOptionEntry *[]){options, NULL}, &argc, &argv, error))
        return STATUS_ERROR;
    if (argc == 0)
        return command_misused(command, "report needs the results of `unwindiff check --json`", error);
    if (!outputs.html && !outputs.junit && !outputs.markdown && !outputs.json)
        outputs.markdown = g_strdup("-");
    guard_add_reports(&guard, &outputs);
    if (!guard_add_results_files(&guard, argv, error) || !guard_check(&guard, error))
        return STATUS_ERROR;

    g_autoptr(results_t) results = results_merge(argv, &is_whole, error);

    if (!results || !report_write(&outputs, results, error))
        return STATUS_ERROR;
    return is_whole ? STATUS_AS_EXPECTED : STATUS_CHECK_FAILED;
}

COMMAND(report, .name = "report", .rank = 60, .operands = "RESULTS.json...",
        .summary = "Merge results, and render them as a page, JUnit XML or Markdown",
        .examples = "  unwindiff report results.json --html report.html\n"
                    "  unwindiff report build/results --junit report.xml --markdown summary.md\n"
                    "  unwindiff report shard-1.json shard-2.json --json all.json\n",
        .run = run_report);
