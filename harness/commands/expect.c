#include "harness/commands/check.h"
#include "harness/commands/command.h"
#include "harness/commands/outputs.h"
#include "harness/results/merge.h"
#include "harness/results/proposal.h"
#include "harness/views/terminal/terminal.h"

static int run_expect(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(check_arguments_t) arguments = {0};
    g_autofree GOptionEntry *policy = policy_option_entries(&arguments);
    g_autofree char *proposal = NULL;
    const GOptionEntry own[] = {
        {"propose", 0, 0, G_OPTION_ARG_FILENAME, &proposal, "Write updated expectations here, for review",
         "FILE"},
        {0},
    };
    bool is_whole;

    if (!command_parse(command, (const GOptionEntry *[]){own, policy, NULL}, &argc, &argv, error))
        return STATUS_ERROR;
    if (argc == 0)
        return command_misused(command, "name the results of `check --json`", error);
    if (proposal && !guard_check_proposal(proposal, argv, error))
        return STATUS_ERROR;

    g_autoptr(results_t) results =
        check_prepare(&arguments, error) ? results_merge(argv, &is_whole, error) : NULL;

    if (!results)
        return STATUS_ERROR;

    bool passed = policy_apply(&arguments.policy, results) && is_whole;

    results->passed = optional_of(passed);
    if (proposal && !proposal_write(proposal, arguments.policy.expectations, results, error))
        return STATUS_ERROR;
    if (g_strcmp0(proposal, "-") != 0) {
        results_print_failures(results);
        audits_print_failures(results);
        results_print_conclusion(results);
    }
    return passed ? STATUS_AS_EXPECTED : STATUS_CHECK_FAILED;
}

COMMAND(expect, .name = "expect", .rank = 65, .operands = "RESULTS.json...",
        .summary = "Hold stored results against expectations, and propose updates",
        .examples = "  unwindiff expect --expect known.json --propose new.json build/results\n",
        .run = run_expect);
