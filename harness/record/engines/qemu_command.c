#include "harness/record/engines/qemu_command.h"

#include "harness/system/message.h"

#define ARENA_SETTING "MALLOC_ARENA_MAX"
#define FETCHED_FOLDER "libexec/unwindiff/plugin-qemu"

bool qemu_prepare(struct engine *engine, const char *emulator, GError **error)
{
    g_autofree char *output = program_output((const char *[]){emulator, "--version", NULL}, error);

    if (!output)
        return false;

    const char *word = strstr(output, "version ");

    if (!word)
        return fail(error, "%s does not seem to be QEMU: it gives no version", emulator);
    word += strlen("version ");
    engine->version = g_strndup(word, strcspn(word, " \n"));
    engine->is_emulated = true;
    engine->cpu = engine->options.cpu ? engine->options.cpu : engine->execution->default_cpu;
    return true;
}

char *qemu_find(const struct arch *arch, GError **error)
{
    return tool_find(arch_toolchain(arch)->qemu, "QEMU", "qemu-user", error);
}

char *qemu_find_for_plugin(const struct arch *arch, GError **error)
{
    g_autofree char *folder = installed_path(FETCHED_FOLDER);
    g_autofree char *fetched = g_build_filename(folder, arch_toolchain(arch)->qemu, NULL);
    const char *choice = g_getenv("UNWINDIFF_QEMU");

    if ((!choice || !*choice) && g_file_test(fetched, G_FILE_TEST_IS_EXECUTABLE))
        return g_steal_pointer(&fetched);
    return qemu_find(arch, error);
}

/* With -L alone, a library that the host's ld.so.cache lists for the same architecture would win. */
static char *library_path(const char *sysroot)
{
    const char *own = g_getenv("LD_LIBRARY_PATH");

    return g_strdup_printf("LD_LIBRARY_PATH=%s%s%s/lib", own ? own : "", own && *own ? ":" : "", sysroot);
}

/* QEMU 10 puts a program among its own mappings, so another thread's malloc arena would move it at random. */
static void limit_arenas(void)
{
    setenv(ARENA_SETTING, "1", false);
}

bool qemu_spawn(struct engine *engine, const char *emulator, const char *const *options, GError **error)
{
    const struct program *program = engine->options.program;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    g_strv_builder_add_many(words, emulator, "-seed", "1", "-0", program->argv[0], NULL);
    g_strv_builder_addv(words, (const char **)options);
    if (!g_getenv(ARENA_SETTING))
        g_strv_builder_add_many(words, "-U", ARENA_SETTING, NULL);
    if (engine->cpu)
        g_strv_builder_add_many(words, "-cpu", engine->cpu, NULL);
    if (program->sysroot) {
        g_autofree char *setting = library_path(program->sysroot);

        g_strv_builder_add_many(words, "-L", program->sysroot, NULL);
        /* QEMU would split the setting at a comma. */
        if (!strchr(setting, ','))
            g_strv_builder_add_many(words, "-E", setting, NULL);
    }
    g_strv_builder_add(words, program->image->path);
    g_strv_builder_addv(words, (const char **)program->argv + 1);

    g_auto(GStrv) argv = g_strv_builder_end(words);

    return engine_spawn(engine, (const char *const *)argv,
                        &(struct keeper_options){.before_exec = limit_arenas}, error);
}
