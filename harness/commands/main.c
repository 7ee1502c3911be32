#include <errno.h>
#include <jansson.h>
#include <libelf.h>
#include <locale.h>
#include <stdlib.h>

#include "harness/commands/command.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"
#include "unwinders/shortage.h"

/* The linker gathers every COMMAND() between these. */
extern const struct command *const __start_unwindiff_commands[] __attribute__((weak));
extern const struct command *const __stop_unwindiff_commands[] __attribute__((weak));

static int compare_ranks(gconstpointer left, gconstpointer right)
{
    return (int)(*(const struct command *const *)left)->rank -
           (int)(*(const struct command *const *)right)->rank;
}

static GPtrArray *list_commands(void)
{
    GPtrArray *commands = g_ptr_array_new();

    for (const struct command *const *entry = __start_unwindiff_commands; entry < __stop_unwindiff_commands;
         entry++)
        g_ptr_array_add(commands, (gpointer)*entry);
    g_ptr_array_sort(commands, compare_ranks);
    return commands;
}

static void print_usage(FILE *to, const GPtrArray *commands)
{
    fputs("Usage: unwindiff COMMAND [OPTION...] [OPERAND...]\n\n"
          "Judges stack unwinders at every instruction, against GDB and against execution.\n\nCommands:\n",
          to);
    for (guint i = 0; i < commands->len; i++) {
        const struct command *command = commands->pdata[i];

        fprintf(to, "  %-12s %s\n", command->name, command->summary);
    }
    fputs(
        "\n`unwindiff COMMAND --help` gives options and examples; `unwindiff --version` gives the version.\n"
        "Exit status: 0 as expected, 1 a check failed, 2 bad usage, input or set-up.\n",
        to);
}

static int dispatch(int argc, char **argv, GError **error)
{
    g_autoptr(GPtrArray) commands = list_commands();

    if (argc < 2) {
        print_usage(stderr, commands);
        return STATUS_ERROR;
    }
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_usage(stdout, commands);
        return STATUS_AS_EXPECTED;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("unwindiff " UNWINDIFF_VERSION);
        return STATUS_AS_EXPECTED;
    }
    for (guint i = 0; i < commands->len; i++) {
        const struct command *command = commands->pdata[i];

        if (strcmp(command->name, argv[1]) == 0)
            return command->run(command, argc - 1, argv + 1, error);
    }
    set_error(error, "there is no command '%s'; see `unwindiff --help`", argv[1]);
    return STATUS_ERROR;
}

/* GLib aborts where it cannot allocate, and its own handler would lose errno on the way. */
static void handle_glib_error(const char *domain, GLogLevelFlags level, const char *text, void *data)
{
    if (!shortage_found())
        g_log_default_handler(domain, level, text, data);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    setlocale(LC_CTYPE, "");
    elf_version(EV_CURRENT);
    interrupt_install();
    shortage_watch(STATUS_ERROR);
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, handle_glib_error, NULL);
    /* Jansson would leave out of the results whatever it cannot allocate. */
    json_set_alloc_funcs(g_malloc, g_free);
    /* libdw, GDB and perf would otherwise fetch debug files over the network. */
    g_unsetenv("DEBUGINFOD_URLS");

    int status = dispatch(argc, argv, &error);

    shortage_note();
    progress_clear();
    if ((fflush(stdout) != 0 || ferror(stdout)) && !error) {
        /* A reader that has seen enough, such as head, is not worth a message. */
        if (errno != EPIPE)
            set_errno_error(&error, "cannot write to standard output");
        status = STATUS_ERROR;
    }
    if (error)
        message("%s", error->message);
    interrupt_pass_on();
    return status;
}
