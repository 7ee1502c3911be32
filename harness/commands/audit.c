#include "harness/commands/audit/witness.h"
#include "harness/commands/check.h"
#include "harness/commands/command.h"
#include "harness/commands/outputs.h"
#include "harness/system/message.h"
#include "harness/views/terminal/terminal.h"

#define MAX_THREADS 1024
/* A folder may hold any number of files that are not ELF. The JSON names them all. */
#define NAMED_OTHER_KINDS 10

static void take_results(const GPtrArray *jobs, struct results *results)
{
    size_t other_kinds = 0;

    list_foreach (const struct audit_job, job, jobs) {
        if (job->file) {
            parts_add(&results->files, job->file);
            continue;
        }
        texts_add(&results->skipped, "%s", job->error->message);
        other_kinds += job->is_other_kind;
        if (!job->is_other_kind || other_kinds <= NAMED_OTHER_KINDS)
            message("skipped: %s", job->error->message);
    }
    if (other_kinds > NAMED_OTHER_KINDS)
        message("skipped: %zu more files that are not ELF", other_kinds - NAMED_OTHER_KINDS);
}

/* With --function, a file that lacks it is of no interest. */
static bool keep_chosen_files(struct results *results, char *const *functions, GError **error)
{
    if (!list_length(results->files))
        return fail(error, "no file could be audited%s%s", list_length(results->skipped) == 1 ? ": " : "",
                    list_length(results->skipped) == 1 ? (char *)results->skipped->pdata[0] : "");
    for (guint i = results->files->len; functions && i-- > 0;) {
        const uint64_t *counts =
            ((const struct audited_file *)results->files->pdata[i])->instructions->counts;

        if (!(counts[AUDIT_PROVED] | counts[AUDIT_REFUTED] | counts[AUDIT_UNDECIDED] | counts[AUDIT_NO_CFI]))
            g_ptr_array_remove_index(results->files, i);
    }
    return results->files->len ||
           fail(error, "no file has a function '%s'; one without a symbol goes by its address, as 0x1c40",
                *functions);
}

static int conclude(const struct check_arguments *arguments, struct results *results, GError **error)
{
    if (arguments->old_results)
        audits_compare(arguments->old_results, results);

    bool passed = policy_apply(&arguments->policy, results);

    if (g_strcmp0(arguments->json, "-") != 0)
        audits_print(results, arguments->all_findings);
    if (arguments->json && !results_write(arguments->json, results, error))
        return STATUS_ERROR;
    list_foreach (const struct audited_file, file, results->files) {
        if (file->against && file->against->contradictions) {
            set_error(error, "execution contradicts the audit of %s, so its verdicts cannot be trusted",
                      file->path);
            return STATUS_ERROR;
        }
    }
    return passed ? STATUS_AS_EXPECTED : STATUS_CHECK_FAILED;
}

static bool prepare(struct check_arguments *arguments, char *const *captures, char *const *operands,
                    GError **error)
{
    g_auto(guard_t) guard = {0};

    /* The output may lie in a folder that is searched. */
    for (; *operands; operands++)
        if (!g_file_test(*operands, G_FILE_TEST_IS_DIR))
            guard_add_input(&guard, *operands);
    guard_add_inputs(&guard, captures);
    check_add_to_guard(arguments, &guard);
    if (!guard_check(&guard, error) || !check_prepare(arguments, error))
        return false;
    return !arguments->old_results || arguments->old_results->files ||
           fail(error, "%s is not from `unwindiff audit --json`", arguments->baseline);
}

static int run_audit(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(check_arguments_t) arguments = {0};
    g_auto(GStrv) functions = NULL, captures = NULL;
    g_autofree char *threads = NULL;
    uint64_t thread_count = g_get_num_processors();
    const GOptionEntry options[] = {
        {"function", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &functions,
         "Report on this function alone; takes * and ?, and may be repeated", "NAME"},
        {"against", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &captures,
         "Hold the verdicts against what this program really did; may be repeated", "CAPTURE"},
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &arguments.json, "Write the results here; - is stdout", "FILE"},
        {"all-findings", 0, 0, G_OPTION_ARG_NONE, &arguments.all_findings,
         "Show every finding, the undecided too", NULL},
        {"expect", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.expect, "Known faults; may be repeated",
         "FILE"},
        {"baseline", 0, 0, G_OPTION_ARG_FILENAME, &arguments.baseline, "Fail only on what these results lack",
         "FILE"},
        {"strict-cfi", 0, 0, G_OPTION_ARG_NONE, &arguments.strict_cfi,
         "Fail on absent CFI and on overlapping FDEs too", NULL},
        {"jobs", 'j', 0, G_OPTION_ARG_FILENAME, &threads,
         "Audit this many files at once (default: one for each core)", "N"},
        {0},
    };

    if (!command_parse(command, (const GOptionEntry *[]){options, NULL}, &argc, &argv, error) ||
        !command_number("--jobs", threads, 1, MAX_THREADS, &thread_count, error))
        return STATUS_ERROR;
    if (argc == 0 && !captures)
        return command_misused(command, "name a program, a library or a folder", error);

    struct audit_search search = {functions, thread_count, .keeps_auditors = captures};
    g_autoptr(results_t) results = results_create();
    g_autoptr(GPtrArray) jobs =
        prepare(&arguments, captures, argv, error) ? audit_find_files(argv, error) : NULL;

    if (!jobs || !audit_run_jobs(&search, jobs, error))
        return STATUS_ERROR;
    take_results(jobs, results);
    if ((captures && (!argc || results->files) &&
         !audit_against(captures, jobs, functions, results, error)) ||
        !keep_chosen_files(results, functions, error))
        return STATUS_ERROR;
    return conclude(&arguments, results, error);
}

COMMAND(audit, .name = "audit", .rank = 45, .operands = "FILE|DIR...",
        .summary = "Prove or refute the CFI of every instruction, without running it",
        .examples = "  unwindiff audit libcrypto.so\n"
                    "  unwindiff audit --function sha_block --against test.capture libsha.so\n"
                    "  unwindiff audit --baseline old.json --json new.json /usr/lib\n",
        .run = run_audit);
