#include <elf.h>

#include "arch/arch.h"
#include "harness/commands/command.h"
#include "harness/commands/delegate.h"
#include "harness/system/child.h"
#include "harness/system/folder.h"
#include "harness/system/guard.h"
#include "harness/system/message.h"
#include "harness/system/text.h"
#include "unwinders/adapter.h"

/* The headers and libraries that build-adapter copies beside an adapter. */
static bool check_copies(const char *path, GError **error)
{
    static const char pattern[] = "^(libunwind[-\\w]*\\.h|(libelf|gelf|elfutils/libdw(fl)?)\\.h|"
                                  "lib(unwind[-\\w]*|dw|elf)\\.so[.\\d]*)$";

    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;

    g_autoptr(GPtrArray) names = folder_list_files(path, error);

    for (guint i = 0; names && i < names->len; i++)
        if (!g_regex_match_simple(pattern, names->pdata[i], G_REGEX_RAW, 0))
            return fail(error,
                        "%s holds %s, which is not a part of an adapter; move it, or choose another name",
                        path, (const char *)names->pdata[i]);
    return names;
}

static void add_outputs(struct guard *guard, const char *folder, const char *arch_name)
{
    static const struct output_kind program = {.name = "an adapter", .start = ELFMAG, .mark = ADAPTER_MARK};
    static const struct output_kind copies = {.check_folder = check_copies};
    g_autofree char *path = g_build_filename(folder, arch_name, NULL);
    g_autofree char *libraries = g_strconcat(path, ".libraries", NULL);
    g_autofree char *headers = g_strconcat(path, ".include", NULL);

    guard_add_output(guard, path, &program);
    guard_add_output(guard, libraries, &copies);
    guard_add_output(guard, headers, &copies);
}

/* Only the script knows which architectures it will build for. */
static bool check_outputs(const char *script, const char *folder, const char *wanted_arch, char **operands,
                          GError **error)
{
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        return true;

    g_autofree char *listing = program_output(
        (const char *[]){script, "--list", wanted_arch, operands[0], operands[1], NULL}, error);
    g_auto(GStrv) arch_names = listing ? g_strsplit(g_strchomp(listing), "\n", -1) : NULL;

    /* A guard for each, because one architecture's name may be a link to another's adapter. */
    for (char **name = arch_names; name && *name; name++) {
        g_auto(guard_t) guard = {0};

        guard_add_inputs(&guard, operands + 1);
        add_outputs(&guard, folder, *name);
        if (!guard_check(&guard, error))
            return false;
    }
    return listing;
}

static int run_adapter(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *output = NULL;
    g_autofree char *arch_name = NULL;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Put the adapter in this folder, beside any for other architectures", "DIR"},
        {"arch", 0, 0, G_OPTION_ARG_FILENAME, &arch_name,
         "Build for this architecture (default: the library's; for c, the host's)", "ARCH"},
        {0},
    };

    if (!command_parse(command, (const GOptionEntry *[]){entries, NULL}, &argc, &argv, error))
        return STATUS_ERROR;
    if (argc < 2 || !g_strv_contains((const char *[]){"libunwind", "libdw", "c", NULL}, argv[0]))
        return command_misused(
            command, "name libunwind or libdw and its install prefix or build tree, or c and your files",
            error);
    if (!output || !*output)
        return command_misused(command, "name a folder for the adapter with -o", error);

    const struct arch *arch = arch_name ? arch_by_name(arch_name) : NULL;

    if (arch_name && !arch) {
        set_error(error, "there is no architecture '%s'", arch_name);
        return STATUS_ERROR;
    }

    g_autofree char *script = installed_path("share/unwindiff/source/unwinders/build-adapter");
    g_autofree char *folder = g_canonicalize_filename(output, NULL);
    g_autofree char *quoted = shell_word(folder);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    g_strv_builder_add_many(words, script, folder, arch ? arch->name : "", NULL);
    if (!check_outputs(script, folder, arch ? arch->name : "", argv, error) ||
        delegate(words, argv, error) != 0)
        return STATUS_ERROR;
    message("built; test it with `unwindiff check -u NAME=%s INPUT`", quoted);
    return STATUS_AS_EXPECTED;
}

COMMAND(adapter, .name = "adapter", .rank = 82,
        .operands = "-o DIR (libunwind|libdw PREFIX-OR-TREE | c FILE...) [-- COMPILER-ARGUMENT...]",
        .summary = "Build an adapter for your own libunwind, elfutils or unwinder in C",
        .examples = "  unwindiff adapter -o new libunwind ~/libunwind/build\n"
                    "  unwindiff adapter -o dw194 libdw /opt/elfutils-0.194\n"
                    "  unwindiff adapter -o mine c my_adapter.c -- -lmyunwinder\n"
                    "  unwindiff check -u libunwind -u new=./new app.capture\n",
        .run = run_adapter);
