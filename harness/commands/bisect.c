#include "harness/commands/bisect/search.h"
#include "harness/commands/bisect/step.h"
#include "harness/commands/check.h"
#include "harness/commands/command.h"
#include "harness/commands/record.h"

struct bisect_arguments {
    char *repository, *good, *bad, *build, *finding, *baseline, *regressed;
    gboolean fix, incremental, resume, step;
    struct check_arguments check;
    struct record_arguments record;
    char **operands;
};

static void bisect_arguments_clear(struct bisect_arguments *arguments)
{
    char *texts[] = {arguments->repository, arguments->good,     arguments->bad,      arguments->build,
                     arguments->finding,    arguments->baseline, arguments->regressed};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    check_arguments_clear(&arguments->check);
    record_arguments_clear(&arguments->record);
}

typedef struct bisect_arguments bisect_arguments_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bisect_arguments_t, bisect_arguments_clear)

static bool parse(const struct command *command, int argc, char **argv, struct bisect_arguments *arguments,
                  GError **error)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry own[] = {
        {"repo", 0, 0, text, &arguments->repository, "The git repository (default: .)", "DIR"},
        {"good", 0, 0, text, &arguments->good, "A commit without the fault", "REV"},
        {"bad", 0, 0, text, &arguments->bad, "A commit with it; if that is the older one, look for the fix",
         "REV"},
        {"build", 0, 0, text, &arguments->build, "A shell command that builds the unwinder in a checkout",
         "COMMAND"},
        {"unwinder", 'u', 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->check.unwinders,
         "The adapter that it builds, from the top of the checkout", "[NAME=]PATH"},
        {"finding", 0, 0, text, &arguments->finding, "Follow this finding (default: the largest new one)",
         "ID"},
        {"fix", 0, 0, G_OPTION_ARG_NONE, &arguments->fix, "Look for the commit that ends the finding", NULL},
        {"incremental", 0, 0, G_OPTION_ARG_NONE, &arguments->incremental,
         "Keep what was built from one commit to the next", NULL},
        {"resume", 0, 0, G_OPTION_ARG_NONE, &arguments->resume,
         "Go on from the steps of a run that was stopped, or that named no single commit", NULL},
        {"step", 0, 0, G_OPTION_ARG_NONE, &arguments->step,
         "Test the checkout as it is, for `git bisect run`: 0 good, 1 bad, 125 cannot test", NULL},
        {"baseline", 0, 0, text, &arguments->baseline, "With --step: the results of a good commit", "FILE"},
        {"regressed", 0, 0, text, &arguments->regressed, "With --step and --baseline: those of a bad one",
         "FILE"},
        {"symfs", 0, 0, text, &arguments->check.symfs, "Look for the recorded files under DIR", "DIR"},
        {"reference", 0, 0, text, &arguments->check.reference, "What is right, as in `check`",
         "execution|gdb"},
        {0},
    };
    g_autofree GOptionEntry *recording = record_option_entries(&arguments->record);

    if (!command_parse(command, (const GOptionEntry *[]){own, recording, NULL}, &argc, &argv, error))
        return false;
    arguments->operands = argv;
    /* Which samples a selection holds depends on the unwinder's answers, and so on the commit. */
    arguments->check.ask_gdb = g_strdup("all");
    return check_prepare(&arguments->check, error);
}

static guint count_words(char **words)
{
    return words ? g_strv_length(words) : 0;
}

static const char *find_misuse(const struct bisect_arguments *arguments)
{
    const struct record_arguments *record = &arguments->record;
    bool shapes_recording = record->from || record->every || record->max_samples || record->stack_size ||
                            record->sysroot || record->cpu || record->engine || record->gdb ||
                            record->in_process_at || record->timeout || record->every_call ||
                            record->all_stacks || record->labels;

    if (count_words(arguments->check.unwinders) + count_words(record->in_process) != 1)
        return "name one unwinder that the build makes, with -u PATH or --in-process PATH.so";
    if (!arguments->operands[0])
        return record->in_process ? "name a program to record" : "name a capture or a perf.data file";
    if (shapes_recording && !record->in_process)
        return "the options of `record` need --in-process; for an adapter, record a capture first";
    if (!arguments->step && (!arguments->good || !arguments->bad || !arguments->build))
        return "bisect needs --good, --bad and --build";
    if (!arguments->step && (arguments->baseline || arguments->regressed))
        return "--baseline and --regressed are for --step";
    if (arguments->step && arguments->resume)
        return "--resume is not for --step; git keeps the state of your own bisection";
    if (arguments->step && !arguments->baseline && (!arguments->finding || arguments->regressed))
        return "--step needs --finding ID, or --baseline with the results of a good commit";
    return NULL;
}

static bool record_afresh(void *data, const char *unwinder, const char *capture, GError **error)
{
    const struct bisect_arguments *arguments = data;
    struct record_arguments record = arguments->record;

    record.in_process = (char *[]){(char *)unwinder, NULL};
    if (!record.gdb && g_strcmp0(arguments->check.reference, "gdb") != 0)
        record.gdb = "off";
    return record_with_arguments(&record, arguments->operands, capture, error);
}

static int bisect(struct bisect_arguments *arguments, GError **error)
{
    const char *repository = arguments->repository ?: ".";
    g_auto(trial_t) trial = {.build = arguments->build,
                             .unwinder = (arguments->record.in_process ?: arguments->check.unwinders)[0],
                             .options = arguments->check.options,
                             .inputs = arguments->operands,
                             .record = arguments->record.in_process ? record_afresh : NULL,
                             .data = arguments};
    struct step_request step = {.checkout = repository,
                                .good_results = arguments->baseline,
                                .bad_results = arguments->regressed,
                                .finding = arguments->finding,
                                .looks_for_fix = arguments->fix};
    struct search_request search = {.repository = repository,
                                    .good = arguments->good,
                                    .bad = arguments->bad,
                                    .finding = arguments->finding,
                                    .looks_for_fix = arguments->fix,
                                    .keeps_products = arguments->incremental,
                                    .resumes = arguments->resume};

    if (!trial_check_inputs(&trial, error))
        return STATUS_ERROR;
    if (arguments->step)
        return bisect_step(&trial, &step, error);

    enum search_result result = bisect_search(&trial, &search, error);

    if (result == SEARCH_FAILED)
        return STATUS_ERROR;
    return result == SEARCH_FOUND ? STATUS_AS_EXPECTED : STATUS_CHECK_FAILED;
}

static int run_bisect(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(GStrv) words = g_strdupv(argv + 1);
    g_auto(bisect_arguments_t) arguments = {0};
    int status = STATUS_ERROR;

    if (parse(command, argc, argv, &arguments, error)) {
        const char *misuse = find_misuse(&arguments);

        status = misuse ? command_misused(command, misuse, error) : bisect(&arguments, error);
    }
    /* git would take our usual status for "bad", and blame a commit for a typing mistake. */
    for (char **word = words; status == STATUS_ERROR && *word && strcmp(*word, "--") != 0; word++)
        if (strcmp(*word, "--step") == 0)
            return STEP_ABORT;
    return status;
}

COMMAND(
    bisect, .name = "bisect", .rank = 80, .operands = "INPUT... | -- PROGRAM [ARGUMENT...]",
    .summary = "Find the commit that broke an unwinder, or fixed it",
    .examples =
        "  unwindiff bisect --repo ~/src/mine --good v1.0 --bad main --build make -u adapter app.capture\n"
        "  unwindiff bisect --good v1.0 --bad main --build make --in-process libmine.so -- ./app\n"
        "  git bisect run unwindiff bisect --step --baseline ../good.json --build make -u adapter "
        "../app.capture\n",
    .run = run_bisect);
