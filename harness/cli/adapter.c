#include "arch/arch.h"
#include "harness/cli/command.h"
#include "harness/cli/delegate.h"
#include "harness/system/child.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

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
    if (delegate(words, argv, error) != 0)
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
