#include "harness/commands/command.h"

#include "harness/system/message.h"

bool command_parse(const struct command *command, const GOptionEntry *const *groups, int *argc, char ***argv,
                   GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_autofree char *program = g_strconcat("unwindiff ", command->name, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_autoptr(GError) fault = NULL;

    g_set_prgname(program);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    for (; *groups; groups++)
        g_option_context_add_main_entries(context, *groups, NULL);

    /* GLib keeps "--" in some cases and not in others, so it never sees one. */
    char **words = *argv;
    int before = 0;

    for (; before < *argc && strcmp(words[before], "--") != 0; before++) {
        /* People write -j4 as for make, and GLib wants a space. */
        g_autofree char *jobs = g_str_has_prefix(words[before], "-j") && g_ascii_isdigit(words[before][2])
                                    ? g_strconcat("--jobs=", words[before] + 2, NULL)
                                    : NULL;

        words[before] = jobs ? (char *)g_intern_string(jobs) : words[before];
    }

    int left = before;

    if (!g_option_context_parse(context, &left, &words, &fault))
        return fail(error, "%s; see `%s --help`", fault->message, program);
    for (int i = before + 1; i < *argc; i++)
        words[left++] = words[i];
    words[left] = NULL;
    *argc = left - 1;
    *argv = words + 1;
    return true;
}

int command_misused(const struct command *command, const char *complaint, GError **error)
{
    set_error(error, "%s\nusage: unwindiff %s [OPTION...] %s", complaint, command->name, command->operands);
    return STATUS_ERROR;
}

bool command_number(const char *option, const char *text, uint64_t least, uint64_t most, uint64_t *value,
                    GError **error)
{
    guint64 number;

    if (!text)
        return true;
    if (!g_ascii_string_to_unsigned(text, 10, least, most, &number, NULL))
        return fail(error, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, least,
                    most, text);
    *value = number;
    return true;
}
