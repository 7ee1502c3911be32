#include "harness/commands/check.h"

#include "harness/commands/command.h"
#include "harness/commands/inputs.h"
#include "harness/commands/outputs.h"
#include "harness/results/baseline.h"
#include "harness/system/message.h"
#include "harness/views/flame/flame.h"
#include "harness/views/terminal/terminal.h"

void check_arguments_clear(struct check_arguments *arguments)
{
    g_strfreev(arguments->unwinders);
    g_strfreev(arguments->expect);
    g_strfreev(arguments->fail_on);
    g_strfreev(arguments->only);
    g_strfreev(arguments->architectures);
    selection_clear(&arguments->selection);
    g_free(arguments->symfs);
    g_free(arguments->reference);
    g_free(arguments->min_complete);
    g_free(arguments->ask_gdb);
    g_free(arguments->baseline);
    g_free(arguments->json);
    g_free(arguments->html);
    g_clear_pointer(&arguments->policy.expectations, g_ptr_array_unref);
    part_release(arguments->old_results);
}

GOptionEntry *checker_option_entries(struct check_arguments *arguments)
{
    const GOptionEntry entries[] = {
        {"unwinder", 'u', 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->unwinders,
         "builtin, sframe, fp, libunwind, libdw, gdb, perf, a stored unwinder or an adapter; may be repeated",
         "NAME|[NAME=]PATH"},
        {"symfs", 0, 0, G_OPTION_ARG_FILENAME, &arguments->symfs, "Look for the recorded files under DIR",
         "DIR"},
        {"reference", 0, 0, G_OPTION_ARG_FILENAME, &arguments->reference,
         "What is right (default: execution, where the input has it)", "execution|gdb"},
        {0},
    };

    return g_memdup2(entries, sizeof entries);
}

GOptionEntry *policy_option_entries(struct check_arguments *arguments)
{
    const GOptionEntry entries[] = {
        {"expect", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->expect, "Known failures; may be repeated",
         "FILE"},
        {"whole-corpus", 0, 0, G_OPTION_ARG_NONE, &arguments->whole_corpus,
         "Fail on an expectation whose target is not among the inputs", NULL},
        {"allow-new-versions", 0, 0, G_OPTION_ARG_NONE, &arguments->allow_new_versions,
         "Only report on a version of a system library that no expectation covers", NULL},
        {"strict-cfi", 0, 0, G_OPTION_ARG_NONE, &arguments->strict_cfi, "Fail on wrong or absent CFI too",
         NULL},
        {"fail-on", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->fail_on,
         "Fail on this cause too; may be repeated", "CAUSE"},
        {"min-complete", 0, 0, G_OPTION_ARG_FILENAME, &arguments->min_complete,
         "Fail if an unwinder brings fewer stacks than this to a verified root", "PERCENT"},
        {0},
    };

    return g_memdup2(entries, sizeof entries);
}

GOptionEntry *check_option_entries(struct check_arguments *arguments)
{
    const GOptionEntry entries[] = {
        {"only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->only,
         "Judge this code alone, and list its instructions that never ran", "MODULE[:FUNCTION]"},
        {"ask-gdb", 0, 0, G_OPTION_ARG_FILENAME, &arguments->ask_gdb,
         "Which samples of a perf recording are put to GDB (default: selected)", "selected|all|none"},
        {"baseline", 0, 0, G_OPTION_ARG_FILENAME, &arguments->baseline,
         "Fail only on what is newly broken since these results", "FILE"},
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &arguments->json, "Write the results here; - is stdout",
         "FILE"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &arguments->html,
         "Write a page with a flame graph of the whole and the broken stacks", "FILE"},
        {"inline", 0, 0, G_OPTION_ARG_NONE, &arguments->names.with_inlined,
         "Add the inlined functions to that page", NULL},
        {"lines", 0, 0, G_OPTION_ARG_NONE, &arguments->names.with_lines, "Add the source lines to that page",
         NULL},
        {"all-findings", 0, 0, G_OPTION_ARG_NONE, &arguments->all_findings,
         "List every finding, not only the largest", NULL},
        {0},
    };

    return g_memdup2(entries, sizeof entries);
}

static bool prepare_options(struct check_arguments *arguments, GError **error)
{
    struct check_options *options = &arguments->options;
    const char *reference = arguments->reference, *selection = arguments->ask_gdb ?: "selected";

    if (reference && !g_strv_contains((const char *[]){"execution", "gdb", NULL}, reference))
        return fail(error, "--reference takes execution or gdb, not '%s'", reference);
    if (!g_strv_contains((const char *[]){"selected", "all", "none", NULL}, selection))
        return fail(error, "--ask-gdb takes selected, all or none, not '%s'", selection);
    if ((arguments->names.with_inlined || arguments->names.with_lines) && !arguments->html)
        return fail(error, "--inline and --lines need --html: only physical frames are judged");
    if (reference)
        options->checker.reference = strcmp(reference, "gdb") == 0 ? REFERENCE_GDB : REFERENCE_EXECUTION;
    if (strcmp(selection, "selected") != 0)
        options->checker.gdb_selection = strcmp(selection, "all") == 0 ? GDB_ALL : GDB_NONE;
    options->checker.unwinders = arguments->unwinders;
    options->symfs = arguments->symfs;
    options->only = arguments->only;
    options->strict_cfi = arguments->strict_cfi;
    options->measure_completeness = arguments->min_complete || arguments->html;
    return true;
}

static bool add_causes(struct policy *policy, const char *list, GError **error)
{
    g_auto(GStrv) names = g_strsplit(list, ",", -1);

    for (char **name = names; *name; name++) {
        if (cause_by_name(*name) == CAUSE_COUNT)
            return fail(error, "--fail-on takes a cause, such as no-cfi, dump-limit or unwinder, not '%s'",
                        *name);
        policy->fail_on |= CAUSE_BIT(cause_by_name(*name));
    }
    return true;
}

static bool prepare_policy(struct check_arguments *arguments, GError **error)
{
    struct policy *policy = &arguments->policy;

    for (char **list = arguments->fail_on; list && *list; list++)
        if (!add_causes(policy, *list, error))
            return false;
    if (arguments->min_complete) {
        char *rest;

        policy->min_complete = g_ascii_strtod(arguments->min_complete, &rest);
        if (rest == arguments->min_complete || (*rest && strcmp(rest, "%") != 0) ||
            !(policy->min_complete >= 0 && policy->min_complete <= 100))
            return fail(error, "--min-complete takes a percentage from 0 to 100, not '%s'",
                        arguments->min_complete);
    }
    policy->strict_cfi = arguments->strict_cfi;
    policy->whole_corpus = arguments->whole_corpus;
    policy->allow_new_versions = arguments->allow_new_versions;
    policy->expectations = expectations_read(arguments->expect, error);
    return policy->expectations;
}

bool check_prepare(struct check_arguments *arguments, GError **error)
{
    if (!prepare_options(arguments, error) || !prepare_policy(arguments, error))
        return false;
    return !arguments->baseline || (arguments->old_results = results_read(arguments->baseline, error));
}

void check_add_to_guard(const struct check_arguments *arguments, struct guard *guard)
{
    guard_add_unwinders(guard, arguments->unwinders);
    guard_add_inputs(guard, arguments->expect);
    /* The baseline is no input here: it is read first, so a run may replace the results of the last one. */
    guard_add_input(guard, arguments->symfs);
    guard_add_output(guard, arguments->json, &results_output);
    guard_add_output(guard, arguments->html, &html_output);
}

static void add_to_page(void *page, size_t index, struct recording *recording, const struct sample *sample,
                        const struct stack *stack, const struct shortfall *shortfall)
{
    flame_page_add(page, index, recording, sample, stack, shortfall->cause, shortfall->module);
}

static void end_page_input(void *page)
{
    flame_page_end_input(page);
}

int check_with_arguments(struct check_arguments *arguments, const char *const *inputs, GError **error)
{
    g_autoptr(flame_page_t) page = arguments->html ? flame_page_create(&arguments->names) : NULL;
    struct stack_observer observer = {add_to_page, end_page_input, page};
    struct check_options options = arguments->options;

    options.observer = page ? &observer : NULL;
    options.selection = &arguments->selection;

    g_autoptr(results_t) results = check_inputs(&options, inputs, error);

    if (!results)
        return STATUS_ERROR;
    if (arguments->old_results &&
        !(results->baseline = baseline_compare(arguments->old_results, results, error)))
        return STATUS_ERROR;

    bool passed = policy_apply(&arguments->policy, results);

    selection_add_warnings(&arguments->selection, results);
    if (g_strcmp0(arguments->json, "-") != 0 && g_strcmp0(arguments->html, "-") != 0)
        results_print(results, arguments->all_findings);
    if (arguments->json && !results_write(arguments->json, results, error))
        return STATUS_ERROR;
    if (page && !flame_page_write(page, results, arguments->html, error))
        return STATUS_ERROR;
    return passed ? STATUS_AS_EXPECTED : STATUS_CHECK_FAILED;
}

static int run_check(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(check_arguments_t) arguments = {0};
    g_auto(guard_t) guard = {0};
    g_autofree GOptionEntry *checker = checker_option_entries(&arguments);
    g_autofree GOptionEntry *policy = policy_option_entries(&arguments);
    g_autofree GOptionEntry *rest = check_option_entries(&arguments);
    const GOptionEntry own[] = {architectures_option_entry(&arguments.architectures), {0}};

    if (!command_parse(command, (const GOptionEntry *[]){checker, own, rest, policy, NULL}, &argc, &argv,
                       error))
        return STATUS_ERROR;
    if (argc == 0)
        return command_misused(command, "name a capture, a folder of captures or a perf.data file", error);

    g_auto(GStrv) inputs = inputs_list(argv, error);

    if (!inputs || !selection_name(&arguments.selection, arguments.architectures, error))
        return STATUS_ERROR;
    /* Whoever names an input wants it judged, and --whole-corpus must see every run. */
    for (char **operand = argv; *operand && !arguments.whole_corpus; operand++)
        if (is_folder_of_inputs(*operand))
            arguments.selection.on_decline = DECLINE_SKIPS_RUN;
    guard_add_inputs(&guard, inputs);
    check_add_to_guard(&arguments, &guard);
    if (!guard_check(&guard, error) || !check_prepare(&arguments, error))
        return STATUS_ERROR;
    return check_with_arguments(&arguments, (const char *const *)inputs, error);
}

COMMAND(check, .name = "check", .rank = 30, .operands = "INPUT...",
        .summary = "Judge unwinders on captures or perf recordings",
        .examples = "  unwindiff check app.capture\n"
                    "  unwindiff check -u mine=./adapter --arch x86_64 captures/\n"
                    "  unwindiff check -u mine=./adapter --baseline old.json app.capture\n"
                    "  unwindiff check -u builtin -u perf --min-complete 95 perf.data\n"
                    "  unwindiff check --html flame.html --inline perf.data\n",
        .run = run_check);
