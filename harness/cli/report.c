#include "harness/report/report.h"

#include "harness/cli/command.h"
#include "harness/report/merge.h"
#include "harness/system/message.h"

static int run_report(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(report_outputs_t) outputs = {0};
    g_autofree GOptionEntry *options = report_option_entries(&outputs);
    bool is_whole;

    if (!command_parse(command, (const GOptionEntry *[]){options, NULL}, &argc, &argv, error) ||
        !report_outputs_check(&outputs, error))
        return STATUS_ERROR;
    if (argc == 0)
        return command_misused(command, "report needs the results of `unwindiff check --json`", error);
    if (!outputs.html && !outputs.junit && !outputs.markdown && !outputs.json)
        outputs.markdown = g_strdup("-");

    g_autoptr(GPtrArray) paths = report_list_files(argv, error);

    for (guint i = 0; paths && i < paths->len; i++)
        if (report_outputs_have(&outputs, paths->pdata[i]))
            return command_misused(command, "an output would replace one of the results files", error);

    g_autoptr(json_t) results = paths ? report_merge(argv, &is_whole, error) : NULL;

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
