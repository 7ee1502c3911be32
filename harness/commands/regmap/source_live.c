/* The sources that are asked by running the generated program: QEMU, with a plain GDB attached to it. */
#include <stdlib.h>

#include "harness/commands/regmap/names.h"
#include "harness/commands/regmap/program.h"
#include "harness/commands/regmap/sources.h"
#include "harness/gdb/process.h"
#include "harness/system/child.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

#define SOCKET_NAME "stub"
#define START_SECONDS 60

static char *gdb_commands(const struct evidence *evidence)
{
    g_auto(GStrv) names = register_names(evidence->arch);
    GString *commands = g_string_new("set remotetimeout 60\n"
                                     "target remote " SOCKET_NAME "\n"
                                     "break *" LABEL_PATTERNS "\n"
                                     "continue\n"
                                     "maint print xml-tdesc\n"
                                     "maint packet g\n");

    for (char **name = names; *name; name++)
        g_string_append_printf(commands, "echo %s holds\\040\noutput/x $%s\necho \\n\n", *name, *name);
    return g_string_free(commands, false);
}

static bool wait_for_socket(const struct evidence *evidence, struct child *qemu, const char *path,
                            GError **error)
{
    g_autofree char *socket = g_build_filename(evidence->folder, SOCKET_NAME, NULL);
    gint64 deadline = g_get_monotonic_time() + START_SECONDS * G_TIME_SPAN_SECOND;

    while (!g_file_test(socket, G_FILE_TEST_EXISTS)) {
        /* The program prints nothing, so its output is ready only when QEMU is gone. */
        enum wait_result result =
            wait_for(qemu->output, G_IO_IN, g_get_monotonic_time() + 2 * G_TIME_SPAN_MILLISECOND, error);

        if (result == WAIT_FAILED)
            return false;
        if (result == WAIT_READY || g_get_monotonic_time() > deadline)
            return fail(error, "%s did not open its GDB stub", path);
    }
    return true;
}

/* All that GDB prints in a session that stops the program where its registers hold their patterns. */
static char *run_session(const struct evidence *evidence, GError **error)
{
    g_autofree char *qemu_path = tool_find(arch_toolchain(evidence->arch)->qemu, "QEMU", "qemu-user", error);
    g_autofree char *gdb_path = qemu_path ? gdb_find(error) : NULL;
    g_autofree char *commands = gdb_commands(evidence);
    g_autofree char *script = g_build_filename(evidence->folder, "commands.gdb", NULL);

    if (!gdb_path || !text_write(script, commands, error))
        return NULL;

    const char *qemu_argv[] = {qemu_path, "-g", SOCKET_NAME, evidence->program, NULL};
    const char *gdb_argv[] = {gdb_path, "-nx",  "-batch",          "-cd", evidence->folder,
                              "-x",     script, evidence->program, NULL};
    struct child_options options = {.output = STREAM_PIPE, .directory = evidence->folder};
    struct child qemu;
    char *transcript = NULL;

    if (!child_start(&qemu, qemu_argv, &options, error))
        return NULL;
    if (wait_for_socket(evidence, &qemu, qemu_path, error))
        transcript = program_output(gdb_argv, error);
    child_finish(&qemu, 0);
    return transcript;
}

static bool read_description(struct evidence *evidence, const char *transcript, GError **error)
{
    struct table *source = evidence_add_source(evidence, "QEMU's target description");
    g_autoptr(GRegex) regex = g_regex_new("<reg name=\"(\\w+)\"[^>]* regnum=\"(\\d+)\"", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(regex, transcript, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) words = g_match_info_fetch_all(match);

        table_set(source, register_name(evidence->arch, words[1]), COLUMN_STUB, strtol(words[2], NULL, 10));
    }
    return source->rows->len || fail(error, "GDB shows no target description from QEMU");
}

/* The number of the register whose place in the stub's reply to `g` holds a value. Not every register is
 * there. */
static int number_holding(const struct arch *arch, const char *transcript, const char *block, uint64_t value)
{
    g_autoptr(GRegex) regex =
        g_regex_new("<reg name=\"\\w+\" bitsize=\"(\\d+)\"[^>]* regnum=\"(\\d+)\"", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    size_t width = 2 * arch->word_size, length = strspn(block, "0123456789abcdefx"), place = 0;
    g_autofree char *digits =
        g_strdup_printf("%016" G_GINT64_MODIFIER "x",
                        arch->is_big_endian ? value << (64 - 4 * width) : GUINT64_SWAP_LE_BE(value));

    for (g_regex_match(regex, transcript, 0, &match); g_match_info_matches(match) && place + width <= length;
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) words = g_match_info_fetch_all(match);

        if (strncmp(block + place, digits, width) == 0)
            return strtol(words[2], NULL, 10);
        place += strtoul(words[1], NULL, 10) / 4;
    }
    return NO_ENTRY;
}

static bool read_values(struct evidence *evidence, const char *transcript, GError **error)
{
    const struct arch *arch = evidence->arch;
    struct table *source = evidence_add_source(evidence, "live GDB");
    g_auto(GStrv) names = register_names(arch);
    const char *reply = strstr(transcript, "received: \"");

    for (unsigned i = 0; names[i]; i++) {
        g_autofree char *lead = g_strdup_printf("\n%s holds ", names[i]);
        const char *found = strstr(transcript, lead);

        if (!reply || !found)
            return fail(error, "GDB did not read %s from the generated program", names[i]);

        uint64_t value = arch_word(arch, strtoull(found + strlen(lead), NULL, 16));
        bool is_pc = g_str_equal(names[i], arch_assembly(arch)->program_counter);
        uint64_t expected = is_pc ? evidence_label(evidence, LABEL_PATTERNS) : program_pattern(i);
        int number = number_holding(arch, transcript, strchr(reply, '"') + 1, value);

        if ((is_pc || register_is_free(arch, names[i])) && value != expected)
            return fail(error, "GDB does not find in %s the value that the program put there", names[i]);
        table_set(source, g_intern_string(names[i]), COLUMN_STUB, number);
    }
    return true;
}

bool ask_qemu_and_gdb(struct evidence *evidence, GError **error)
{
    g_autofree char *transcript = run_session(evidence, error);

    return transcript && read_description(evidence, transcript, error) &&
           read_values(evidence, transcript, error);
}
