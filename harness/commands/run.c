#include <unistd.h>

#include "harness/commands/check.h"
#include "harness/commands/command.h"
#include "harness/commands/record.h"

/* The capture is kept, since the commands that explain the findings read it. */
static char *default_capture(const char *program, GError **error)
{
    g_autofree char *name = g_path_get_basename(program);

    if (access(".", W_OK) == 0)
        return g_strconcat(name, ".capture", NULL);
    return g_dir_make_tmp("unwindiff-XXXXXX.capture", error);
}

static int run_both(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(record_arguments_t) recording = {0};
    g_auto(check_arguments_t) checking = {0};
    g_auto(guard_t) guard = {0};
    g_autofree char *output = NULL;
    const GOptionEntry own[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Keep the capture here (default: PROGRAM.capture)",
         "DIR"},
        {0},
    };
    g_autofree GOptionEntry *record = record_option_entries(&recording);
    g_autofree GOptionEntry *checker = checker_option_entries(&checking);
    g_autofree GOptionEntry *policy = policy_option_entries(&checking);
    g_autofree GOptionEntry *rest = check_option_entries(&checking);

    if (!command_parse(command, (const GOptionEntry *[]){own, record, checker, rest, policy, NULL}, &argc,
                       &argv, error))
        return STATUS_ERROR;
    if (argc == 0)
        return command_misused(command, "name a program to run", error);
    if (!check_prepare(&checking, error) || (!output && !(output = default_capture(argv[0], error))))
        return STATUS_ERROR;
    record_add_to_guard(&recording, argv, output, &guard);
    check_add_to_guard(&checking, &guard);
    if (!guard_check(&guard, error) || !record_with_arguments(&recording, argv, output, error))
        return STATUS_ERROR;
    return check_with_arguments(&checking, (const char *[]){output, NULL}, error);
}

COMMAND(run, .name = "run", .rank = 10, .operands = "-- PROGRAM [ARG...]",
        .summary = "Record a program, then judge the unwinders on it",
        .examples = "  unwindiff run -- ./app\n"
                    "  unwindiff run --max-samples 50000 -- /bin/ls -l\n"
                    "  unwindiff run --from sha_block --every-call --only libsha.so --strict-cfi -- ./test\n",
        .run = run_both);
