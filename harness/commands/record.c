#include "harness/commands/record.h"

#include "harness/commands/command.h"
#include "harness/record/record.h"
#include "harness/samples/capture/destination.h"
#include "harness/system/message.h"

#define MAX_TIMEOUT_SECONDS 1000000

void record_arguments_clear(struct record_arguments *arguments)
{
    char *texts[] = {arguments->from,       arguments->every,   arguments->max_samples,
                     arguments->stack_size, arguments->sysroot, arguments->cpu,
                     arguments->engine,     arguments->gdb,     arguments->in_process_at,
                     arguments->timeout,    arguments->visits};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(arguments->in_process);
    g_strfreev(arguments->labels);
}

GOptionEntry *record_option_entries(struct record_arguments *arguments)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"from", 0, 0, text, &arguments->from,
         "Sample a call of this function or MODULE+OFFSET (default: main)", "SYMBOL"},
        {"every-call", 0, 0, G_OPTION_ARG_NONE, &arguments->every_call,
         "Sample every call of it, not only the first", NULL},
        {"whole", 0, 0, G_OPTION_ARG_NONE, &arguments->whole,
         "Sample the whole run, in every thread and forked child", NULL},
        {"visits", 0, 0, text, &arguments->visits, "Sample an instruction only at its first N visits", "N"},
        {"every", 0, 0, text, &arguments->every, "Sample every Nth instruction (default: 1)", "N"},
        {"max-samples", 0, 0, text, &arguments->max_samples, "End the program after N samples", "N"},
        {"stack-size", 0, 0, text, &arguments->stack_size, "Copy this much stack (default: 8192)", "BYTES"},
        {"all-stacks", 0, 0, G_OPTION_ARG_NONE, &arguments->all_stacks,
         "Also copy the red zone and the other stacks with live frames", NULL},
        {"gdb", 0, 0, text, &arguments->gdb,
         "Ask GDB at the first visit of each pc (default), at 1% of those (default with --whole), always or "
         "never",
         "first|some|all|off"},
        {"in-process", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->in_process,
         "Ask an unwinder inside the program: libgcc, glibc, libunwind-local, libunwind-fast, llvm-libunwind "
         "or [NAME=]PATH.so",
         "NAME"},
        {"in-process-at", 0, 0, text, &arguments->in_process_at,
         "Ask those at the first visit of each pc (default) or always", "first|all"},
        {"engine", 0, 0, text, &arguments->engine,
         "Run the program under QEMU's stub, under its plugin, or natively", "qemu|plugin|ptrace"},
        {"sysroot", 0, 0, text, &arguments->sysroot, "Take the program's libraries from here", "DIR"},
        {"cpu", 0, 0, text, &arguments->cpu, "QEMU's CPU model", "MODEL"},
        {"timeout", 0, 0, text, &arguments->timeout,
         "Give up on a program that blocks, or runs unsampled, for this long (default: 60)", "SECONDS"},
        {"label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->labels, "Store a note in capture.json",
         "KEY=VALUE"},
        {0},
    };

    return g_memdup2(entries, sizeof entries);
}

/* `choices` is as in "a|b", in the order of an enum. */
static bool read_choice(const char *option, const char *text, const char *choices, unsigned *choice,
                        GError **error)
{
    g_auto(GStrv) words = g_strsplit(choices, "|", -1);

    for (*choice = 0; words[*choice]; ++*choice)
        if (!text || strcmp(text, words[*choice]) == 0)
            return true;
    return fail(error, "%s takes %s, not '%s'", option, choices, text);
}

static bool read_engine(const char *text, enum record_engine *engine, GError **error)
{
    unsigned choice;

    if (!read_choice("--engine", text, "qemu|plugin|ptrace", &choice, error))
        return false;
    *engine = text ? RECORD_WITH_QEMU + choice : RECORD_WITH_ANY;
    return true;
}

static bool check_combination(const struct record_options *options, GError **error)
{
    if (options->engine == RECORD_WITH_PTRACE && (options->cpu || options->sysroot))
        return fail(error, "%s is for QEMU, and has no meaning with --engine ptrace",
                    options->cpu ? "--cpu" : "--sysroot");
    if (options->whole && (options->from || options->every_call))
        return fail(error, "--whole samples everything, so it cannot go with %s",
                    options->from ? "--from" : "--every-call");
    if (options->in_process && (options->whole || options->engine == RECORD_WITH_PLUGIN))
        return fail(
            error,
            "--in-process cannot go with %s, since it must stop the program after the dynamic linker has run",
            options->whole ? "--whole" : "--engine plugin");
    if (options->from && !options->from[0])
        return fail(error, "--from needs a function's name or MODULE+OFFSET");
    for (char *const *label = options->labels; label && *label; label++)
        if (**label == '=' || !strchr(*label, '='))
            return fail(error, "--label takes KEY=VALUE, not '%s'", *label);
    return true;
}

void record_add_to_guard(const struct record_arguments *arguments, char *const *argv, const char *folder,
                         struct guard *guard)
{
    g_autofree char *program = g_find_program_in_path(argv[0]);

    guard_add_input(guard, program);
    guard_add_input(guard, arguments->sysroot);
    guard_add_unwinders(guard, arguments->in_process);
    guard_add_output(guard, folder, &capture_output);
}

bool record_with_arguments(const struct record_arguments *arguments, char *const *argv, const char *folder,
                           GError **error)
{
    struct record_options options = {
        .from = arguments->from,
        .every_call = arguments->every_call,
        .whole = arguments->whole,
        .all_stacks = arguments->all_stacks,
        .sysroot = arguments->sysroot,
        .cpu = arguments->cpu,
        .in_process = arguments->in_process,
        .labels = arguments->labels,
    };
    const char *gdb = arguments->gdb ? arguments->gdb : arguments->whole ? "some" : NULL;

    return command_number("--visits", arguments->visits, 1, INT64_MAX, &options.visits, error) &&
           command_number("--every", arguments->every, 1, INT64_MAX, &options.every, error) &&
           command_number("--max-samples", arguments->max_samples, 1, INT64_MAX, &options.max_samples,
                          error) &&
           command_number("--stack-size", arguments->stack_size, 8, UINT32_MAX, &options.stack_size, error) &&
           command_number("--timeout", arguments->timeout, 1, MAX_TIMEOUT_SECONDS, &options.timeout_seconds,
                          error) &&
           read_engine(arguments->engine, &options.engine, error) &&
           read_choice("--gdb", gdb, "first|all|off|some", &options.gdb, error) &&
           read_choice("--in-process-at", arguments->in_process_at, "first|all", &options.in_process_asking,
                       error) &&
           check_combination(&options, error) && record_program(&options, argv, folder, error);
}

static int run_record(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(record_arguments_t) arguments = {0};
    g_auto(guard_t) guard = {0};
    g_autofree char *folder = NULL;
    const GOptionEntry own[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &folder, "Write the capture to this folder", "DIR"},
        {0},
    };
    g_autofree GOptionEntry *shared = record_option_entries(&arguments);

    if (!command_parse(command, (const GOptionEntry *[]){own, shared, NULL}, &argc, &argv, error))
        return STATUS_ERROR;
    if (!folder)
        return command_misused(command, "record needs -o DIR", error);
    if (argc == 0)
        return command_misused(command, "record needs a program", error);
    record_add_to_guard(&arguments, argv, folder, &guard);
    if (!guard_check(&guard, error))
        return STATUS_ERROR;
    return record_with_arguments(&arguments, argv, folder, error) ? STATUS_AS_EXPECTED : STATUS_ERROR;
}

COMMAND(record, .name = "record", .rank = 20, .operands = "-o DIR -- PROGRAM [ARG...]",
        .summary = "Sample a program at every instruction, with its true stacks",
        .examples = "  unwindiff record -o app.capture -- ./app input.txt\n"
                    "  unwindiff record -o sha.capture --from sha256_block --every-call -- ./app\n"
                    "  unwindiff record -o python.capture --whole --visits 1 -- python3 -c pass\n",
        .run = run_record);
