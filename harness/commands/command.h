/* A sub-command. Each is defined with COMMAND() in a file of its own, and nothing else lists them. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_COMMAND_H
#define UNWINDIFF_HARNESS_COMMANDS_COMMAND_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum exit_status {
    STATUS_AS_EXPECTED = 0,
    STATUS_CHECK_FAILED = 1,
    STATUS_ERROR = 2, /* bad usage, input or set-up */
};

struct command {
    const char *name;
    unsigned rank;        /* its place in --help */
    const char *operands; /* such as "INPUT SAMPLE" */
    const char *summary;  /* one line */
    const char *examples; /* command lines, each indented by two spaces */
    /* argv[0] is the command's name. Returns the exit status, and sets the error with STATUS_ERROR. */
    int (*run)(const struct command *command, int argc, char **argv, GError **error);
};

#define COMMAND(identifier, ...)                                         \
    static const struct command identifier##_definition = {__VA_ARGS__}; \
    static const struct command *const identifier##_entry                \
        __attribute__((used, section("unwindiff_commands"))) = &identifier##_definition

/*
 * Parses the options in `groups`, a NULL-terminated list of tables, and serves --help. Leaves the
 * operands alone in argv, from argv[0], without any "--". Options that take users' text use
 * G_OPTION_ARG_FILENAME or its array form, which pass any bytes through.
 */
bool command_parse(const struct command *command, const GOptionEntry *const *groups, int *argc, char ***argv,
                   GError **error);

/* Fails with the complaint and the command's usage line. Returns STATUS_ERROR. */
int command_misused(const struct command *command, const char *complaint, GError **error);

/* Reads an option's decimal value into `value`, which is left alone if `text` is NULL. */
bool command_number(const char *option, const char *text, uint64_t least, uint64_t most, uint64_t *value,
                    GError **error);

#endif
