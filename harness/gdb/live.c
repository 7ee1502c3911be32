#include "harness/gdb/live.h"

#include <inttypes.h>

#include "arch/debugger.h"
#include "harness/gdb/answer.h"
#include "harness/gdb/file.h"
#include "harness/gdb/process.h"
#include "harness/system/child.h"
#include "harness/system/message.h"

#define BACKTRACE_SECONDS 5
#define SET_UP_SECONDS 60
/* GDB reads debug information when a backtrace first needs it, so large files earn more time. */
#define BYTES_PER_EXTRA_SECOND (4 << 20)
/* GDB reads the stack in aligned blocks, but word by word, at twice the cost, within one that has a hole. */
#define READ_SIZE 2048
#define SMALL_READ_SIZE 128

struct live_module {
    char *path;
    char *debug_path;
    uint64_t bias;
    uint64_t code_address; /* where GDB has put one section; 0 if it has none */
    uint64_t size;
};

struct gdb_live {
    struct gdb_live_program program;
    char *path;
    char *version;
    struct gdb_process *process; /* NULL once it has died or hung, until it is needed again */
    bool is_connected;
    uint64_t vector_length; /* that of the description that GDB was served */
    GPtrArray *wanted, *loaded;
    bool has_every_module;
    uint64_t loaded_bytes;
};

static struct live_module *module_create(const char *path, const char *debug_path, uint64_t bias)
{
    struct live_module *module = g_new0(struct live_module, 1);

    module->path = g_canonicalize_filename(path, NULL);
    module->debug_path = debug_path && *debug_path ? g_canonicalize_filename(debug_path, NULL) : NULL;
    module->bias = bias;
    return module;
}

static void module_destroy(void *data)
{
    struct live_module *module = data;

    g_free(module->path);
    g_free(module->debug_path);
    g_free(module);
}

static gboolean module_equal(const void *left, const void *right)
{
    const struct live_module *a = left, *b = right;

    return a->bias == b->bias && g_str_equal(a->path, b->path);
}

static void end_process(struct gdb_live *gdb)
{
    g_clear_pointer(&gdb->process, gdb_process_destroy);
    g_ptr_array_set_size(gdb->loaded, 0);
    gdb->is_connected = false;
    gdb->has_every_module = false;
    gdb->loaded_bytes = 0;
}

/* Returns what follows the "ok" of the reply. Without one, GDB is in no known state, and is ended. */
static const char *demand(struct gdb_live *gdb, const char *request, const struct gdb_live_stop *stop,
                          const char *purpose, GError **error)
{
    unsigned seconds = SET_UP_SECONDS + gdb->loaded_bytes / BYTES_PER_EXTRA_SECOND;
    const char *reply = NULL;
    enum gdb_outcome outcome = gdb_process_ask(gdb->process, request, stop, seconds, &reply, error);

    if (outcome == GDB_REPLIED && g_str_has_prefix(reply, "ok"))
        return reply + strlen("ok");
    if (outcome != GDB_FAILED)
        g_set_error(error, GDB_REFUSAL, 0, "%s cannot %s: %s", gdb->path, purpose, reply);
    end_process(gdb);
    return NULL;
}

static bool connect_process(struct gdb_live *gdb, const struct gdb_live_stop *stop, GError **error)
{
    const struct arch *arch = gdb->program.arch;
    g_autoptr(GString) request = g_string_new(NULL);
    g_autofree char *purpose = g_strdup_printf("read a program for %s", arch->name);

    if (!gdb->process && !(gdb->process = gdb_process_start(gdb->path, &gdb->program, error)))
        return false;
    g_string_printf(request, "connect %s %s %d %d", arch_debugger(arch)->architecture,
                    arch->is_big_endian ? "big" : "little", MAX_FRAMES + 1,
                    gdb->program.has_holes ? SMALL_READ_SIZE : READ_SIZE);
    answer_list_registers(arch, request);
    g_string_append_c(request, '\n');
    gdb->is_connected = demand(gdb, request->str, stop, purpose, error);
    gdb->vector_length = stop->vector_length;
    return gdb->is_connected;
}

static void append_path(GString *request, const char *path)
{
    g_string_append_c(request, ' ');
    for (; *path; path++)
        g_string_append_printf(request, "%02x", (unsigned char)*path);
}

static bool load_module(struct gdb_live *gdb, const struct live_module *wanted,
                        const struct gdb_live_stop *stop, GError **error)
{
    struct gdb_file file, debug_file = {0};

    if (!gdb_file_inspect(wanted->path, &file, error) ||
        (wanted->debug_path && !gdb_file_inspect(wanted->debug_path, &debug_file, error)))
        return false;

    struct live_module *module = module_create(wanted->path, NULL, wanted->bias);
    g_autoptr(GString) request = g_string_new(NULL);
    g_autofree char *purpose = g_strdup_printf("load %s", wanted->path);

    /* A debug file takes long to read, and only its CFI bears on physical frames. */
    module->size = file.size + (debug_file.has_debug_frame ? debug_file.size : 0);
    if (file.has_code_section)
        module->code_address = arch_word(gdb->program.arch, file.code_address + module->bias);
    g_ptr_array_add(gdb->loaded, module);
    gdb->loaded_bytes += module->size;
    if (!file.has_code_section)
        return true;
    g_string_printf(request, "load %" PRIx64 " %" PRIx64, module->code_address,
                    module->code_address - file.code_address);
    append_path(request, wanted->path);
    if (debug_file.has_debug_frame)
        append_path(request, wanted->debug_path);
    g_string_append_c(request, '\n');
    return demand(gdb, request->str, stop, purpose, error);
}

static bool unload_module(struct gdb_live *gdb, unsigned index, const struct gdb_live_stop *stop,
                          GError **error)
{
    const struct live_module *module = gdb->loaded->pdata[index];
    g_autofree char *request = g_strdup_printf("unload %" PRIx64 "\n", module->code_address);
    g_autofree char *purpose = g_strdup_printf("unload %s", module->path);

    if (module->code_address && !demand(gdb, request, stop, purpose, error))
        return false;
    gdb->loaded_bytes -= module->size;
    g_ptr_array_remove_index(gdb->loaded, index);
    return true;
}

static bool update_modules(struct gdb_live *gdb, const struct gdb_live_stop *stop, GError **error)
{
    for (unsigned i = gdb->loaded->len; i-- > 0;)
        if (!g_ptr_array_find_with_equal_func(gdb->wanted, gdb->loaded->pdata[i], module_equal, NULL) &&
            !unload_module(gdb, i, stop, error))
            return false;
    for (unsigned i = 0; i < gdb->wanted->len; i++)
        if (!g_ptr_array_find_with_equal_func(gdb->loaded, gdb->wanted->pdata[i], module_equal, NULL) &&
            !load_module(gdb, gdb->wanted->pdata[i], stop, error))
            return false;
    gdb->has_every_module = true;
    return true;
}

struct gdb_live *gdb_live_create(const struct gdb_live_program *program, GError **error)
{
    struct gdb_live *gdb = g_new0(struct gdb_live, 1);
    const char *version = NULL;

    gdb->program = *program;
    gdb->wanted = g_ptr_array_new_with_free_func(module_destroy);
    gdb->loaded = g_ptr_array_new_with_free_func(module_destroy);
    gdb->path = gdb_find(error);
    if (gdb->path)
        gdb->process = gdb_process_start(gdb->path, &gdb->program, error);
    if (gdb->process)
        version = demand(gdb, "version\n", NULL, "run a Python script", error);
    if (!version) {
        gdb_live_destroy(gdb);
        return NULL;
    }
    gdb->version = g_strstrip(g_strdup(version));
    return gdb;
}

const char *gdb_live_version(const struct gdb_live *gdb)
{
    return gdb->version;
}

void gdb_live_set_modules(struct gdb_live *gdb, const struct gdb_module *modules, size_t count)
{
    g_ptr_array_set_size(gdb->wanted, 0);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(gdb->wanted,
                        module_create(modules[i].host_path, modules[i].debug_path, modules[i].bias));
    gdb->has_every_module = false;
}

bool gdb_live_backtrace(struct gdb_live *gdb, const struct gdb_live_stop *stop, struct stack *stack,
                        GError **error)
{
    /* GDB reads the description once. */
    if (gdb->is_connected && gdb->vector_length != stop->vector_length)
        end_process(gdb);
    if ((!gdb->is_connected && !connect_process(gdb, stop, error)) ||
        (!gdb->has_every_module && !update_modules(gdb, stop, error)))
        return false;

    unsigned seconds = BACKTRACE_SECONDS + gdb->loaded_bytes / BYTES_PER_EXTRA_SECOND;
    gint64 start = g_get_monotonic_time();
    const char *reply = NULL;
    enum gdb_outcome outcome = gdb_process_ask(gdb->process, "backtrace\n", stop, seconds, &reply, error);

    if (outcome == GDB_REPLIED) {
        bool is_parsed = answer_parse(gdb->program.arch, reply, stack, error);

        stack->nanoseconds = (g_get_monotonic_time() - start) * 1000;
        return is_parsed;
    }
    if (outcome != GDB_FAILED) {
        stack_reset(stack, outcome == GDB_DIED ? STACK_CRASH : STACK_TIMEOUT);
        g_strlcpy(stack->detail, reply, sizeof stack->detail);
    }
    end_process(gdb);
    return outcome != GDB_FAILED;
}

void gdb_live_destroy(struct gdb_live *gdb)
{
    if (!gdb)
        return;
    end_process(gdb);
    g_ptr_array_unref(gdb->wanted);
    g_ptr_array_unref(gdb->loaded);
    g_free(gdb->version);
    g_free(gdb->path);
    g_free(gdb);
}
