#include "harness/commands/check.h"
#include "harness/commands/command.h"
#include "harness/commands/outputs.h"
#include "harness/results/merge.h"
#include "harness/views/terminal/terminal.h"

/*
 * `proposed` maps the text of each new entry to it. One that is about frozen captures alone has their count.
 */
static void propose(json_t *entries, json_t *proposed, const json_t *run, const json_t *finding)
{
    g_autoptr(json_t) entry = expectation_propose(run, finding);
    g_autofree char *key = json_dumps(entry, JSON_COMPACT);
    json_t *earlier = json_object_get(proposed, key);

    if (!earlier) {
        json_object_set(proposed, key, entry);
        json_array_append(entries, entry);
    }
    if (run_is_frozen(run) && (!earlier || json_object_get(earlier, "count")))
        json_object_set_new(earlier ?: entry, "count",
                            json_integer(member_count(earlier, "count") + member_count(finding, "count")));
    else
        json_object_del(earlier, "count");
}

static bool write_proposal(const char *path, const GPtrArray *expectations, const json_t *results,
                           GError **error)
{
    json_t *entries = json_array(), *run, *finding;
    g_autoptr(json_t) file =
        json_pack("{s:i, s:o}", "version", EXPECTATIONS_VERSION, "expectations", entries);
    g_autoptr(json_t) proposed = json_object();
    size_t index, inner;

    for (guint i = 0; i < expectations->len; i++) {
        const struct expectation *expectation = expectations->pdata[i];

        if (expectation->matched_samples && json_object_get(expectation->entry, "count"))
            json_object_set_new(expectation->entry, "count", json_integer(expectation->matched_samples));
        if (expectation->matched_samples || !expectation->applied)
            json_array_append(entries, expectation->entry);
    }
    json_array_foreach (json_object_get(results, "runs"), index, run) {
        json_array_foreach (json_object_get(run, "findings"), inner, finding) {
            if (json_is_true(json_object_get(finding, "fails")) &&
                strcmp(json_member_text(run, "unwinder"), "builtin") != 0)
                propose(entries, proposed, run, finding);
        }
    }
    return json_write(path, file, error);
}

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

    g_autoptr(json_t) results =
        check_prepare(&arguments, error) ? report_merge(argv, &is_whole, error) : NULL;

    if (!results)
        return STATUS_ERROR;

    bool passed = policy_apply(&arguments.policy, results) && is_whole;

    json_object_set_new(results, "passed", json_boolean(passed));
    if (proposal && !write_proposal(proposal, arguments.policy.expectations, results, error))
        return STATUS_ERROR;
    if (g_strcmp0(proposal, "-") != 0) {
        results_print_failures(results);
        results_print_conclusion(results);
    }
    return passed ? STATUS_AS_EXPECTED : STATUS_CHECK_FAILED;
}

COMMAND(expect, .name = "expect", .rank = 65, .operands = "RESULTS.json...",
        .summary = "Hold stored results against expectations, and propose updates",
        .examples = "  unwindiff expect --expect known.json --propose new.json build/results\n",
        .run = run_expect);
