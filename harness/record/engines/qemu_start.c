/* Starts QEMU, connects to its stub, and learns how it has laid out the program. */
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/record/engines/mappings.h"
#include "harness/record/engines/qemu.h"
#include "harness/record/engines/qemu_command.h"
#include "harness/system/interrupt.h"
#include "harness/system/message.h"

#define START_SECONDS 60
#define FLAGS_SIZE 4

static bool is_running(const struct engine *engine, GError **error)
{
    siginfo_t info = {0};

    if (waitid(P_PID, engine->keeper.pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0)
        return true;

    g_autofree char *ending = child_describe_status(
        info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : W_EXITCODE(0, info.si_status));

    return fail(error, "QEMU %s before it could start %s%s", ending, engine->options.program->image->path,
                engine->options.cpu ? "; does it know that --cpu?" : "");
}

static bool connect_to_stub(struct qemu *qemu, const struct sockaddr_un *address, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + START_SECONDS * G_TIME_SPAN_SECOND;
    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (descriptor < 0)
        return fail_errno(error, "cannot make a socket");
    stub_init(&qemu->stub, descriptor, &qemu->engine.is_lost);
    while (connect(descriptor, (const struct sockaddr *)address, sizeof *address) != 0) {
        if (g_get_monotonic_time() > deadline)
            return fail_errno(error, "cannot reach QEMU's stub");
        if (!is_running(&qemu->engine, error) || !interrupt_check(error))
            return false;
        g_usleep(1000);
    }
    return true;
}

static bool launch(struct qemu *qemu, const char *emulator, GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("unwindiff-XXXXXX", error);

    if (!folder)
        return false;

    /* A socket's path must be short, which that of the folder may not be. */
    int descriptor = open(folder, O_PATH | O_CLOEXEC);
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/%d/fd/%d/stub", getpid(), descriptor);

    /*
     * Newer QEMUs keep their translations at a stop, so a thread that spins in chained blocks never notices
     * that it is to step. Without chaining, a program runs freely at a third of the speed.
     */
    bool may_chain = strverscmp(qemu->engine.version, "10.1") < 0;
    const char *options[] = {"-g", address.sun_path, may_chain ? NULL : "-d", "nochain", NULL};
    bool connected =
        qemu_spawn(&qemu->engine, emulator, options, error) && connect_to_stub(qemu, &address, error);

    if (!connected)
        keeper_finish(&qemu->engine.keeper);
    g_unlink(address.sun_path);
    close(descriptor);
    g_rmdir(folder);
    return connected;
}

static unsigned offset_in_block(const GArray *described, unsigned number)
{
    unsigned offset = 0;

    for (guint i = 0; i < described->len; i++)
        if (g_array_index(described, struct stub_register, i).number < number)
            offset += g_array_index(described, struct stub_register, i).size;
    return offset;
}

/* The reply to `g` has the registers by their numbers, but may end early. The flags follow the last of ours.
 */
static bool lay_out_block(struct qemu *qemu, const GArray *described, GError **error)
{
    struct engine *engine = &qemu->engine;

    if (!stub_ask(&qemu->stub, error, "g"))
        return false;

    size_t sent = MIN(qemu->stub.reply->len / 2, MAX_REGISTER_BLOCK), end = 0;

    for (size_t i = 0; i < engine->arch->register_count; i++) {
        const struct arch_register *entry = &engine->arch->registers[i];
        unsigned offset = offset_in_block(described, entry->stub);

        if (offset + engine->arch->word_size <= sent) {
            engine_place_in_block(engine, entry->number, offset);
            end = MAX(end, offset + engine->arch->word_size);
        }
    }
    engine->mode_offset = offset_in_block(described, engine->execution->mode_register.stub);
    qemu->flags_offset = end;
    engine->block.size = MIN(end + FLAGS_SIZE, sent);
    return true;
}

static const struct stub_register *find_register(const GArray *described, const char *name)
{
    for (guint i = 0; i < described->len; i++)
        if (g_strcmp0(g_array_index(described, struct stub_register, i).name, name) == 0)
            return &g_array_index(described, struct stub_register, i);
    return NULL;
}

static bool find_special_registers(struct qemu *qemu, const GArray *described, GError **error)
{
    struct engine *engine = &qemu->engine;
    const struct stub_register *found;

    for (size_t i = 0; i < engine->arch->extra_count; i++) {
        if ((found = find_register(described, engine->arch->extras[i].name))) {
            qemu->extra_numbers[engine->extra_count] = found->number;
            engine->extras[engine->extra_count++].name = engine->arch->extras[i].name;
        }
    }
    found =
        engine->pauth_mask ? find_register(described, engine->execution->authentication.mask_register) : NULL;
    return (!found || qemu_read_register(qemu, found->number, &engine->pauth_mask, error)) &&
           qemu_load_extras(qemu, error);
}

/* QEMU may shift the program's whole address space within its own. */
static bool find_memory_base(struct engine *engine, GError **error)
{
    const struct image *image = engine->options.program->image;
    g_autoptr(GArray) mappings = mappings_read(engine->process, 0, error);
    uint64_t bias;

    if (!mappings)
        return false;
    for (guint i = 0; i < mappings->len; i++) {
        if (strcmp(g_array_index(mappings, struct host_mapping, i).path, image->path) == 0 &&
            mappings_hold_image(mappings, i, image, &bias)) {
            engine->memory_base = bias + image->entry - engine->entry;
            return true;
        }
    }
    return fail(error, "cannot find %s in QEMU's memory", image->path);
}

static bool greet(struct qemu *qemu, GError **error)
{
    struct engine *engine = &qemu->engine;

    if (!stub_ask(&qemu->stub, error, "qSupported"))
        return false;

    g_autoptr(GString) vector = stub_transfer(&qemu->stub, "auxv:read:", error);

    if (!vector)
        return false;
    engine_take_auxiliary_vector(engine, vector->str, vector->len);
    qemu->emulator = qemu_running_program(qemu);

    g_autoptr(GArray) described = stub_list_registers(&qemu->stub, error);

    return described && lay_out_block(qemu, described, error) &&
           find_special_registers(qemu, described, error) && qemu_load_registers(qemu, error) &&
           engine_open_memory(engine, error) && find_memory_base(engine, error);
}

struct engine *qemu_engine_start(const struct engine_options *options, GError **error)
{
    struct qemu *qemu = g_new0(struct qemu, 1);
    struct engine *engine = &qemu->engine;

    engine_init(engine, &qemu_operations, options);
    qemu->knows_handlers = true;

    g_autofree char *emulator = qemu_find(engine->arch, error);

    if (emulator && qemu_prepare(engine, emulator, error) && launch(qemu, emulator, error) &&
        greet(qemu, error))
        return engine;
    engine_destroy(engine);
    return NULL;
}
