#include <elfutils/libdwfl.h>
#include <lzma.h>
#include <zstd.h>

#include "harness/audit/decoder.h"
#include "harness/check/subjects/adapter.h"
#include "harness/commands/command.h"
#include "harness/record/record.h"
#include "harness/system/child.h"
#include "harness/system/guard.h"
#include "harness/system/message.h"
#include "harness/system/text.h"

struct need {
    const char *name;
    const char *setting; /* as for tool_find() */
    const char *package;
    const char *purpose;
    bool is_essential; /* `unwindiff run` does not work without it */
};

/* `version` is NULL for something that is missing, and `note` then says why. */
static void add_row(json_t *rows, const struct need *need, const char *version, const char *note)
{
    json_array_append_new(rows, json_pack("{s:s, s:b, s:o, s:o, s:s, s:s, s:b}", "name", need->name, "found",
                                          version != NULL, "version", json_text(version), "note",
                                          json_text(note), "package", need->package, "needed_for",
                                          need->purpose, "essential", need->is_essential));
}

/* Runs `program` with the given arguments, and takes the first version number that it prints. */
static void examine_output(json_t *rows, const struct need *need, const char *program, const char *first,
                           const char *second)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(GRegex) pattern = g_regex_new("(?<= )\\d+(\\.\\d+)+", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *path = tool_find(program, need->setting, need->package, &fault);
    g_autofree char *output =
        path ? program_output((const char *[]){path, first, second, NULL}, &fault) : NULL;

    if (!output) {
        add_row(rows, need, NULL, fault->message);
        return;
    }

    g_autofree char *version =
        g_regex_match(pattern, output, 0, &match) ? g_match_info_fetch(match, 0) : g_strdup("unknown");

    add_row(rows, need, version, path);
}

static void examine_tool(json_t *rows, const struct need *need)
{
    examine_output(rows, need, need->name, "--version", NULL);
}

static void examine_unwinder(json_t *rows, const char *unwinder, const char *package, const struct arch *arch)
{
    g_autofree char *name = g_strdup_printf("%s for %s", unwinder, arch->name);
    g_autofree char *purpose = g_strconcat("-u ", unwinder, NULL);
    const struct need need = {.name = name, .package = package, .purpose = purpose};
    g_autoptr(GError) fault = NULL;
    g_autoptr(subject_t) subject = adapter_subject_open(unwinder, 0, &fault);
    const struct subject_traits *traits = subject ? subject_describe(subject, arch, &fault) : NULL;

    if (!traits)
        add_row(rows, &need, NULL, fault->message);
    else if (traits->description.unsupported)
        add_row(rows, &need, NULL, traits->description.unsupported);
    else
        add_row(rows, &need, traits->description.version, traits->emulated ? "under QEMU" : "");
}

/* The C library says its version only when it is run, so this looks for the sentence that it would print. */
static void examine_sysroot(json_t *rows, const struct arch_toolchain *toolchain)
{
    g_autofree char *name = g_strconcat("/usr/", toolchain->triplet, NULL);
    g_autofree char *package = g_strdup_printf("libc6-%s-cross", toolchain->debian);
    g_autofree char *libc = g_build_filename(name, "lib", "libc.so.6", NULL);
    const struct need need = {.name = name, .package = package, .purpose = "recording dynamic programs"};
    g_autoptr(GRegex) pattern = g_regex_new("(?<=release version )\\d+\\.\\d+", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) fault = NULL;
    g_autofree char *bytes = NULL;
    gsize size;

    if (!g_file_get_contents(libc, &bytes, &size, &fault)) {
        add_row(rows, &need, NULL, fault->message);
        return;
    }

    g_autofree char *version = g_regex_match_full(pattern, bytes, size, 0, 0, &match, NULL)
                                   ? g_match_info_fetch(match, 0)
                                   : g_strdup("unknown");

    add_row(rows, &need, version, libc);
}

static void examine_toolchain(json_t *rows, const struct arch *arch, const char *tool, const char *package,
                              const char *purpose)
{
    const char *triplet = arch_toolchain(arch)->triplet;
    g_autofree char *name = g_strjoin("-", triplet, tool, NULL);
    g_autofree char *cross_package = g_strdelimit(g_strjoin("-", package, triplet, NULL), "_", '-');

    examine_tool(rows, &(struct need){.name = name,
                                      .package = arch == arch_of_host() ? package : cross_package,
                                      .purpose = purpose});
}

static void examine_plugin(json_t *rows, const struct arch *arch)
{
    g_autofree char *name = g_strconcat("plugins in ", arch_toolchain(arch)->qemu, NULL);
    const struct need need = {name, .package = "a QEMU that is not static",
                              .purpose = "--whole and a distant --from"};
    g_autoptr(GError) fault = NULL;
    bool loads = record_can_use_plugin(arch, &fault);

    add_row(rows, &need, loads ? "yes" : NULL, loads ? "" : fault->message);
}

static void examine_decoder(json_t *rows, const struct arch *arch)
{
    if (!arch_meaning(arch) || !arch_meaning(arch)->llvm_target)
        return;

    g_autofree char *name = g_strconcat("LLVM for ", arch->name, NULL);
    g_autoptr(GError) fault = NULL;
    struct decoder *decoder = decoder_create(arch, 0, &fault);

    add_row(rows, &(struct need){name, NULL, "llvm", "audit", false}, decoder ? UNWINDIFF_LLVM_LIBRARY : NULL,
            decoder ? "" : fault->message);
    decoder_destroy(decoder);
}

static void examine_architecture(json_t *rows, const struct arch *arch)
{
    const struct arch_toolchain *toolchain = arch_toolchain(arch);
    g_autofree char *libunwind =
        toolchain->has_libunwind_package
            ? g_strdup_printf("libunwind-dev:%s (run ci/install-packages, then make)", toolchain->debian)
            : g_strdup("a build of your own, as there is no package (see `unwindiff adapter --help`)");

    examine_tool(rows, &(struct need){toolchain->qemu, "QEMU", "qemu-user", "recording", true});
    examine_plugin(rows, arch);
    if (arch != arch_of_host())
        examine_sysroot(rows, toolchain);
    examine_toolchain(rows, arch, "gcc", "gcc", "the suite and adapters");
    examine_toolchain(rows, arch, "g++", "g++", "the suite");
    examine_toolchain(rows, arch, "objdump", "binutils", "disassembly");
    examine_decoder(rows, arch);
    examine_unwinder(rows, "builtin", "unwindiff", arch);
    examine_unwinder(rows, "libunwind", libunwind, arch);
    examine_unwinder(rows, "libdw", "libdw-dev", arch);
}

static void examine_libraries(json_t *rows)
{
    g_autofree char *glib =
        g_strdup_printf("%u.%u.%u", glib_major_version, glib_minor_version, glib_micro_version);
    const struct {
        const char *name, *package, *version;
    } libraries[] = {
        {"elfutils", "libdw1", dwfl_version(NULL)},        {"GLib", "libglib2.0-0", glib},
        {"Jansson", "libjansson4", jansson_version_str()}, {"libzstd", "libzstd1", ZSTD_versionString()},
        {"liblzma", "liblzma5", lzma_version_string()},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        add_row(rows, &(struct need){libraries[i].name, NULL, libraries[i].package, "unwindiff itself", true},
                libraries[i].version, "");
}

static json_t *examine_all(void)
{
    static const struct need tools[] = {
        {"gdb-multiarch", "GDB", "gdb-multiarch", "GDB's backtraces", true},
        {"perf", "PERF", "linux-perf", "-u perf", false},
        {"git", NULL, "git", "bisect", false},
        {"clang", NULL, "clang", "the suite", false},
        {"ld.lld", NULL, "lld", "the suite", false},
        {"ld.mold", NULL, "mold", "the suite", false},
    };
    json_t *rows = json_array();

    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
        examine_tool(rows, &tools[i]);
    examine_output(rows, &(struct need){"pytest", "PYTHON", "python3-pytest", "the suite", false},
                   "/usr/bin/python3", "-c", "import pytest; print('pytest', pytest.__version__)");
    examine_output(rows, &(struct need){"pytest-xdist", "PYTHON", "python3-pytest-xdist", "the suite", false},
                   "/usr/bin/python3", "-c", "import xdist; print('xdist', xdist.__version__)");
    examine_libraries(rows);
    for (size_t i = 0; i < arch_count(); i++)
        examine_architecture(rows, arch_at(i));
    return rows;
}

static void print_row(const json_t *row)
{
    g_autofree char *note = printable(json_member_text(row, "note"));

    printf("%-30s ", json_member_text(row, "name"));
    if (json_is_true(json_object_get(row, "found")))
        printf("%-*s%s\n", *note ? 10 : 0, json_member_text(row, "version"), note);
    else
        printf("MISSING   for %s, install %s\n%39s%s\n", json_member_text(row, "needed_for"),
               json_member_text(row, "package"), "", note);
}

static int run_doctor(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct output_kind list = {
        .name = "the list of `doctor`", .list = "tools", .member = "unwindiff"};
    g_auto(guard_t) guard = {0};
    g_autofree char *json = NULL;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &json, "Write the list here; - is stdout", "FILE"},
        {0},
    };

    if (!command_parse(command, (const GOptionEntry *[]){entries, NULL}, &argc, &argv, error))
        return STATUS_ERROR;
    if (argc)
        return command_misused(command, "doctor takes no operands", error);
    guard_add_output(&guard, json, &list);
    if (!guard_check(&guard, error))
        return STATUS_ERROR;

    json_t *rows = examine_all();
    g_autoptr(json_t) results =
        json_pack("{s:i, s:s, s:o}", "version", 1, "unwindiff", UNWINDIFF_VERSION, "tools", rows);
    const char *lacking = NULL;
    const json_t *row;
    size_t index;

    json_array_foreach (rows, index, row) {
        if (g_strcmp0(json, "-") != 0)
            print_row(row);
        if (json_is_true(json_object_get(row, "essential")) && json_is_false(json_object_get(row, "found")))
            lacking = json_member_text(row, "name");
    }
    if (json && !json_write(json, results, error))
        return STATUS_ERROR;
    if (lacking)
        set_error(error, "recording needs %s, which is missing", lacking);
    return lacking ? STATUS_ERROR : STATUS_AS_EXPECTED;
}

COMMAND(doctor, .name = "doctor", .rank = 200, .operands = "",
        .summary = "List each tool and library with its version, or the package to install",
        .examples = "  unwindiff doctor\n  unwindiff doctor --json -\n", .run = run_doctor);
