#include <errno.h>
#include <stdio_ext.h>
#include <unistd.h>

#include "harness/check/subjects/subject.h"
#include "harness/commands/command.h"
#include "harness/system/message.h"
#include "harness/views/stacks/filter.h"
#include "harness/views/stacks/printer.h"

/* As in `perf report -g`. */
#define DEFAULT_LEAST_PERCENT 0.5
#define SAMPLES_PER_LOOK_AT_CLOCK 16

struct unwind_options {
    char **unwinders;
    char *symfs, *format;
    gboolean with_registers;
    struct name_options names;
    int max_stack;
    double least_percent;
    struct filter_options filters;
};

struct unwinding {
    struct input *input;
    struct subject *subject; /* NULL where the kernel has recorded the chains */
    struct sample_filter *filter;
    struct printer *printer;
    unsigned flags;
    bool prints_as_it_goes;
    size_t max_stack;
    struct stack *unsupported, *recorded, *shortened;
    GHashTable *complaints; /* those that the user has seen */
};

static void print_skipped(void *data, const struct sample *sample)
{
    struct unwinding *unwinding = data;

    if (sample_filter_accepts(unwinding->filter, sample, false))
        printer_add(unwinding->printer, sample, NULL);
}

/* A call graph shows no stop reasons, so without this a sample would only seem to have no user frames. */
static void complain_once(struct unwinding *unwinding, const struct sample *sample, const struct stack *stack)
{
    if (stack->status != STACK_CRASH && stack->status != STACK_TIMEOUT && stack->status != STACK_UNSUPPORTED)
        return;
    if (g_hash_table_add(unwinding->complaints, g_strconcat(sample->arch->name, " ", stack->stop, NULL)))
        message("warning: %s gives no %s stack, first at sample %" PRIu64 ": %s", unwinding->subject->name,
                sample->arch->name, sample->index, *stack->detail ? stack->detail : stack->stop);
}

static const struct stack *recorded_stack(struct stack *stack, const struct sample *sample)
{
    stack_reset(stack, STACK_ANSWERED);
    stack_stop(stack, STOP_RECORDED, NULL);
    for (size_t i = 0; i < sample->recorded_frame_count; i++) {
        uint64_t pc = sample->recorded_frames[i];

        stack_push(stack, sample->arch ? arch_plain_address(sample->arch, pc, 0) : pc,
                   i ? FRAME_RETURN : FRAME_INTERRUPTED, i ? METHOD_FRAME_POINTER : METHOD_SAMPLE);
    }
    return stack;
}

static bool print_sample(struct unwinding *unwinding, const struct sample *sample, GError **error)
{
    const struct stack *stack = unwinding->unsupported;

    if (!unwinding->subject) {
        stack = recorded_stack(unwinding->recorded, sample);
    } else if (sample->arch) {
        stack = subject_unwind(unwinding->subject, sample, unwinding->flags, error);
        if (!stack)
            return false;
        complain_once(unwinding, sample, stack);
    }
    if (stack->count > unwinding->max_stack) {
        stack_copy(unwinding->shortened, stack, unwinding->max_stack);
        stack = unwinding->shortened;
    }
    printer_add(unwinding->printer, sample, stack);
    return true;
}

/* A reader that has seen enough, such as head, is not worth a message. */
static bool stop_writing(GError **error)
{
    if (errno != EPIPE)
        return fail_errno(error, "cannot write to standard output");
    __fpurge(stdout);
    clearerr(stdout);
    return true;
}

static bool print_all(struct unwinding *unwinding, GError **error)
{
    struct recording *recording = input_recording(unwinding->input);
    bool shows_progress = !(unwinding->prints_as_it_goes && isatty(STDOUT_FILENO));
    const struct sample *sample;

    recording_visit_skipped(recording, print_skipped, unwinding);
    do {
        if (!input_next(unwinding->input, &sample, error))
            return false;
        if (sample && sample_filter_accepts(unwinding->filter, sample, true) &&
            !print_sample(unwinding, sample, error))
            return false;
        if (ferror(stdout))
            return stop_writing(error);
        if (sample && shows_progress && sample->index % SAMPLES_PER_LOOK_AT_CLOCK == 0 && progress_due())
            progress_show("unwinding sample %" PRIu64, sample->index);
    } while (sample && !sample_filter_is_past(unwinding->filter, sample->index));
    progress_clear();
    printer_finish(unwinding->printer);
    sample_filter_warn_if_empty(unwinding->filter);
    recording_warn_of_missing_files(recording);
    return true;
}

static bool open_parts(struct unwinding *unwinding, const char *path, const struct unwind_options *options,
                       GError **error)
{
    struct printer_options printing = {.with_registers = options->with_registers,
                                       .least_percent = options->least_percent,
                                       .names = options->names};

    if (options->format && !stack_format_parse(options->format, &printing.format, error))
        return false;
    if (options->with_registers && printing.format != FORMAT_JSONL)
        return fail(error, "--registers needs --format jsonl");
    if (!(options->least_percent >= 0 && options->least_percent <= 100))
        return fail(error, "--min-percent takes a number from 0 to 100");
    if (options->max_stack < 1)
        return fail(error, "--max-stack takes a number above 0");
    unwinding->filter = sample_filter_create(&options->filters, error);
    if (!unwinding->filter)
        return false;
    unwinding->input = input_open(path, options->symfs, error);
    if (!unwinding->input)
        return false;
    unwinding->printer = printer_create(input_recording(unwinding->input), &printing);
    unwinding->prints_as_it_goes = printing.format == FORMAT_TEXT || printing.format == FORMAT_JSONL;
    if (recording_accept_chains(input_recording(unwinding->input)))
        return !options->unwinders ||
               fail(error,
                    "%s has only the kernel's call chains, so there is nothing for an unwinder to do: leave "
                    "out -u, or record with `perf record --call-graph dwarf`",
                    path);
    unwinding->subject = subject_open(options->unwinders ? options->unwinders[0] : "builtin",
                                      unwinding->input, SUBJECT_MAY_BE_LINKED, error);
    return unwinding->subject;
}

static bool unwind_input(const char *path, const struct unwind_options *options, GError **error)
{
    g_autofree struct stack *unsupported = g_new(struct stack, 1);
    g_autofree struct stack *recorded = g_new(struct stack, 1);
    g_autofree struct stack *shortened = g_new(struct stack, 1);
    g_autoptr(GHashTable) complaints = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct unwinding unwinding = {
        .flags = options->with_registers ? UNWIND_REGISTERS : 0,
        .max_stack = options->max_stack,
        .unsupported = unsupported,
        .recorded = recorded,
        .shortened = shortened,
        .complaints = complaints,
    };

    stack_reset(unsupported, STACK_UNSUPPORTED);

    bool is_done = open_parts(&unwinding, path, options, error) && print_all(&unwinding, error);

    g_clear_pointer(&unwinding.subject, subject_close);
    printer_destroy(unwinding.printer);
    g_clear_pointer(&unwinding.input, input_close);
    sample_filter_destroy(unwinding.filter);
    return is_done;
}

static int parse_and_unwind(const struct command *command, int argc, char **argv,
                            struct unwind_options *options, GError **error)
{
    struct filter_options *filters = &options->filters;
    const GOptionEntry entries[] = {
        {"unwinder", 'u', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->unwinders,
         "builtin (the default), libunwind, libdw, gdb, perf, execution or an adapter's [NAME=]PATH", "NAME"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &options->format,
         "text (the default), jsonl, folded, tree or flat", "FORMAT"},
        {"symfs", 0, 0, G_OPTION_ARG_FILENAME, &options->symfs,
         "The folder that has the recorded machine's files, by full path or flat", "DIR"},
        {"inline", 0, 0, G_OPTION_ARG_NONE, &options->names.with_inlined, "Add the inlined functions", NULL},
        {"lines", 0, 0, G_OPTION_ARG_NONE, &options->names.with_lines, "Add the source files and lines",
         NULL},
        {"registers", 0, 0, G_OPTION_ARG_NONE, &options->with_registers,
         "Add each frame's recovered registers to jsonl", NULL},
        {"max-stack", 0, 0, G_OPTION_ARG_INT, &options->max_stack, "Keep only the innermost N unwound frames",
         "N"},
        {"min-percent", 0, 0, G_OPTION_ARG_DOUBLE, &options->least_percent,
         "Leave lighter entries out of tree and flat (default " G_STRINGIFY(DEFAULT_LEAST_PERCENT) ")",
         "PERCENT"},
        {"pid", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filters->pids, "Only these processes", "PID,..."},
        {"tid", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filters->tids, "Only these threads", "TID,..."},
        {"comm", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filters->commands, "Only these commands", "NAME,..."},
        {"event", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filters->events, "Only these events", "NAME,..."},
        {"samples", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filters->indexes, "Only these samples, as in 3,7-9",
         "LIST"},
        G_OPTION_ENTRY_NULL,
    };
    const GOptionEntry *const groups[] = {entries, NULL};

    if (!command_parse(command, groups, &argc, &argv, error))
        return STATUS_ERROR;
    if (argc != 1)
        return command_misused(command, "give one capture or perf.data file, or - for a pipe", error);
    if (options->unwinders && options->unwinders[1])
        return command_misused(command, "unwind takes one unwinder; `check` compares several", error);
    return unwind_input(argv[0], options, error) ? STATUS_AS_EXPECTED : STATUS_ERROR;
}

static int run_unwind(const struct command *command, int argc, char **argv, GError **error)
{
    struct unwind_options options = {.max_stack = MAX_FRAMES, .least_percent = DEFAULT_LEAST_PERCENT};
    int status = parse_and_unwind(command, argc, argv, &options, error);

    g_strfreev(options.unwinders);
    g_free(options.symfs);
    g_free(options.format);
    g_strfreev(options.filters.pids);
    g_strfreev(options.filters.tids);
    g_strfreev(options.filters.commands);
    g_strfreev(options.filters.events);
    g_strfreev(options.filters.indexes);
    return status;
}

COMMAND(unwind, .name = "unwind", .rank = 50, .operands = "INPUT",
        .summary = "Print the stacks of a capture or a perf recording, in time order or as a call graph",
        .examples = "  unwindiff unwind perf.data\n"
                    "  unwindiff unwind --format folded --comm cc1plus perf.data > stacks.folded\n"
                    "  unwindiff unwind --format flat --inline --lines perf.data\n"
                    "  unwindiff unwind --format tree --symfs board-root/ board.data\n"
                    "  unwindiff unwind -u libdw --format jsonl --samples 100-120 capture/\n"
                    "  perf record -o - --call-graph dwarf -- ./app | unwindiff unwind -\n",
        .run = run_unwind);
