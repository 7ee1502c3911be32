/* Starts QEMU with the plugin, and proves that the plugin reads the program's registers. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "harness/record/engines/plugin.h"
#include "harness/record/engines/qemu_command.h"
#include "harness/system/message.h"

#define PLUGIN_FILE "libexec/unwindiff/qemu-plugin.so"
/* After these, the recorder gets a turn to show its progress. */
#define RECORDS_AT_ONCE 65536
#define MAX_AUXILIARY_VECTOR 1024

static bool advance(struct engine *engine, GError **error)
{
    struct plugin_engine *plugin = (struct plugin_engine *)engine;
    const struct record *record;
    unsigned count = 0;

    do {
        if (!plugin_receive(plugin, &record, error) || (record && !plugin_report(plugin, record, error)))
            return false;
        if (record)
            plugin_consume(plugin, record);
    } while (record && !plugin->is_paused && !engine->is_sample_due && ++count < RECORDS_AT_ONCE);
    return true;
}

static bool add_stop(struct engine *engine, uint64_t address, GError **error)
{
    struct shared_area *area = ((struct plugin_engine *)engine)->area;

    for (uint32_t i = 0; i < area->stop_count; i++)
        if (area->stops[i] == address)
            return true;
    if (area->stop_count == MAX_STOPS)
        return fail(error, "--from names more than %d places; give MODULE+OFFSET", MAX_STOPS - 1);
    area->stops[area->stop_count] = address;
    area->stop_count++;
    return true;
}

static void destroy(struct engine *engine)
{
    struct plugin_engine *plugin = (struct plugin_engine *)engine;

    keeper_finish(&engine->keeper);
    g_hash_table_unref(plugin->memories);
    engine->memory = -1;
    for (size_t i = 0; i < MAX_CHANNELS; i++)
        g_free(plugin->receivers[i].mirror);
    if (plugin->area)
        munmap(plugin->area, sizeof *plugin->area);
}

static const struct engine_operations operations = {
    .advance = advance, .add_stop = add_stop, .destroy = destroy};

static void close_memory(gpointer descriptor)
{
    if (GPOINTER_TO_INT(descriptor) >= 0)
        close(GPOINTER_TO_INT(descriptor));
}

static bool share_area(struct plugin_engine *plugin, int descriptor, GError **error)
{
    const struct engine_options *options = &plugin->engine.options;
    void *area = descriptor >= 0 && ftruncate(descriptor, sizeof *plugin->area) == 0
                     ? mmap(NULL, sizeof *plugin->area, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                     : MAP_FAILED;

    if (area == MAP_FAILED)
        return fail_errno(error, "cannot share memory with QEMU");
    plugin->area = area;
    plugin->area->arch_index = arch_index(plugin->engine.arch);
    plugin->area->sampling = options->sampling;
    plugin->area->every = options->every;
    plugin->area->visits = options->visits;
    for (size_t i = 0; i < MAX_CHANNELS; i++)
        plugin->receivers[i].channel = &plugin->area->channels[i];
    return true;
}

static bool spawn(struct plugin_engine *plugin, const char *emulator, int descriptor, GError **error)
{
    g_autofree char *path = installed_path(PLUGIN_FILE);
    g_autoptr(GString) option = g_string_new(path);
    const char *one_at_a_time =
        strverscmp(plugin->engine.version, "8.1") >= 0 ? "-one-insn-per-tb" : "-singlestep";

    g_string_replace(option, ",", ",,", 0);
    g_string_prepend(option, "file=");
    g_string_append_printf(option, ",area=/proc/%d/fd/%d", getpid(), descriptor);
    return qemu_spawn(&plugin->engine, emulator,
                      (const char *[]){one_at_a_time, "-plugin", option->str, NULL}, error);
}

static bool explain_early_end(const struct plugin_engine *plugin, GError **error)
{
    const struct engine *engine = &plugin->engine;

    if (*plugin->area->problem)
        return fail(error, "the plugin cannot work with QEMU %s: %s; use --engine qemu", engine->version,
                    plugin->area->problem);
    if (!plugin->area->is_installed)
        return fail(
            error,
            "QEMU %s did not load the plugin; use --engine qemu, or name another build in UNWINDIFF_QEMU",
            engine->version);
    return fail(error, "QEMU could not start %s%s", engine->options.program->image->path,
                engine->options.cpu ? "; does it know that --cpu?" : "");
}

/* At the first instruction, SP points at the count of arguments. After them come the environment and auxv. */
static bool read_first_stack(struct engine *engine, GError **error)
{
    char *const *argv = engine->options.program->argv;
    unsigned word_size = engine->arch->word_size;
    g_autofree char *name = g_malloc0(strlen(argv[0]) + 1);
    uint64_t count, word;
    uint8_t vector[MAX_AUXILIARY_VECTOR];

    engine_read_word(engine, engine_sp(engine), &count);
    engine_read_word(engine, engine_sp(engine) + word_size, &word);
    engine_read(engine, word, name, strlen(argv[0]));
    if (count != g_strv_length((char **)argv) || strcmp(name, argv[0]) != 0)
        return fail(error, "the plugin misreads the registers of QEMU %s; use --engine qemu",
                    engine->version);

    uint64_t address = engine_sp(engine) + (count + 2) * word_size;

    for (word = 1; word && engine_read_word(engine, address, &word);)
        address += word_size;
    engine_take_auxiliary_vector(engine, vector, engine_read(engine, address, vector, sizeof vector));
    return true;
}

/* The record is left to be read again, once there is a listener. */
static bool greet(struct plugin_engine *plugin, GError **error)
{
    const struct record *record;

    plugin->deadline = engine_deadline(&plugin->engine);
    if (!plugin_receive(plugin, &record, error))
        return false;
    if (!record)
        return explain_early_end(plugin, error);
    plugin->engine.memory_base = plugin->area->memory_base;
    plugin_take_registers(plugin, record);
    return read_first_stack(&plugin->engine, error);
}

struct engine *plugin_engine_start(const struct engine_options *options, GError **error)
{
    struct plugin_engine *plugin = g_new0(struct plugin_engine, 1);
    struct engine *engine = &plugin->engine;
    const struct arch_register *link = arch_register_by_role(options->program->arch, ROLE_LINK);

    engine_init(engine, &operations, options);
    plugin->memories = g_hash_table_new_full(NULL, NULL, NULL, close_memory);
    plugin->link_bit = link ? register_bit(link->number) : 0;
    plugin->callee_values = arch_callee_saved(engine->arch) | plugin->link_bit;
    plugin->preserved = plugin->callee_values | register_bit(engine->sp) | register_bit(engine->pc);

    g_autofree char *emulator = qemu_find_for_plugin(engine->arch, error);
    int descriptor = memfd_create("unwindiff", MFD_CLOEXEC);
    bool has_started = emulator && qemu_prepare(engine, emulator, error) &&
                       share_area(plugin, descriptor, error) && spawn(plugin, emulator, descriptor, error) &&
                       greet(plugin, error);

    if (descriptor >= 0)
        close(descriptor);
    if (has_started)
        return engine;
    engine_destroy(engine);
    return NULL;
}

bool plugin_engine_check(const struct arch *arch, GError **error)
{
    g_autofree char *emulator = qemu_find_for_plugin(arch, error);
    g_autofree char *help =
        emulator ? program_output((const char *[]){emulator, "-help", NULL}, error) : NULL;

    if (help && !strstr(help, "-plugin"))
        g_set_error(error, NO_PLUGINS, 0,
                    "%s loads no plugins, so run `make set-up` or name a build that does in UNWINDIFF_QEMU",
                    emulator);
    return help && strstr(help, "-plugin");
}
