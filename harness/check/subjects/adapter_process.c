#include "harness/check/subjects/adapter_process.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "harness/system/interrupt.h"
#include "harness/system/message.h"

#define READ_SIZE 65536
/* The most that Linux allows without privileges. A smaller pipe only costs time. */
#define PIPE_SIZE (1 << 20)
/* More than 4,096 frames with every register. */
#define MAX_REPLY_SIZE (4u << 20)

/* NULL for a script, and for a program that the kernel is left to run or refuse. */
static const struct arch *foreign_arch_of(const char *path)
{
    Elf32_Ehdr header; /* its first fields are the same in both classes */
    FILE *file = fopen(path, "re");

    if (!file)
        return NULL;

    bool is_elf = fread(&header, sizeof header, 1, file) == 1 && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;

    fclose(file);
    if (!is_elf)
        return NULL;

    unsigned machine =
        load_unsigned(&header.e_machine, sizeof header.e_machine, header.e_ident[EI_DATA] == ELFDATA2MSB);
    const struct arch *arch = arch_by_elf(machine, header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);

    return arch == arch_of_host() ? NULL : arch;
}

static bool add_emulator(GPtrArray *words, const struct arch *arch, GError **error)
{
    const struct arch_toolchain *toolchain = arch_toolchain(arch);
    char *qemu = tool_find(toolchain->qemu, "QEMU", "qemu-user", error);

    if (!qemu)
        return false;
    g_ptr_array_add(words, qemu);
    if (g_getenv("QEMU_LD_PREFIX"))
        return true;
    g_ptr_array_add(words, g_strdup("-L"));
    g_ptr_array_add(words, g_strconcat("/usr/", toolchain->triplet, NULL));
    /* The sysroot's loader would otherwise take a 32-bit libc of the host's, which does not fit it. */
    g_ptr_array_add(words, g_strdup("-E"));
    g_ptr_array_add(words, g_strconcat("LD_LIBRARY_PATH=/usr/", toolchain->triplet, "/lib", NULL));
    return true;
}

/* A crash may repeat at thousands of samples, and a library may keep each module of each space open. */
static void set_limits(void *unused G_GNUC_UNUSED)
{
    struct rlimit files;

    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static uint64_t descriptor_limit_of(pid_t pid)
{
    struct rlimit files;

    return prlimit(pid, RLIMIT_NOFILE, NULL, &files) == 0 ? files.rlim_cur : UINT64_MAX;
}

/* The kernel gives out the lowest free descriptor, so the highest is open only once all have been. */
static bool is_out_of_descriptors(const struct adapter_process *process)
{
    char path[64];
    struct stat status;

    snprintf(path, sizeof path, "/proc/%d/fd/%" PRIu64, process->child.pid, process->descriptor_limit - 1);
    return lstat(path, &status) == 0;
}

bool adapter_process_start(struct adapter_process *process, const char *path, GError **error)
{
    const struct child_options options = {
        .input = STREAM_PIPE, .output = STREAM_PIPE, .errors = STREAM_INHERIT, .before_exec = set_limits};
    const struct arch *foreign = foreign_arch_of(path);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);

    if (foreign && !add_emulator(words, foreign, error))
        return false;
    g_ptr_array_add(words, g_strdup(path));
    g_ptr_array_add(words, NULL);
    if (!child_start(&process->child, (const char *const *)words->pdata, &options, error))
        return false;
    process->descriptor_limit = descriptor_limit_of(process->child.pid);
    process->emulated = foreign != NULL;
    process->replies = g_byte_array_new();
    fcntl(process->child.input, F_SETPIPE_SZ, PIPE_SIZE);
    fcntl(process->child.output, F_SETPIPE_SZ, PIPE_SIZE);
    return g_unix_set_fd_nonblocking(process->child.input, true, error);
}

/* Returns false if the adapter no longer reads. */
static bool send_some(struct adapter_process *process)
{
    struct outbox *outbox = &process->outbox;

    if (!outbox->size)
        return true;

    ssize_t count = write(process->child.input, outbox->bytes + process->sent, outbox->size - process->sent);

    if (count < 0)
        return errno == EAGAIN || errno == EINTR;
    process->sent += count;
    if (process->sent == outbox->size)
        process->sent = outbox->size = 0;
    return true;
}

void adapter_process_offer(struct adapter_process *process)
{
    send_some(process);
}

static bool receive_some(struct adapter_process *process)
{
    uint8_t bytes[READ_SIZE];
    ssize_t count = read(process->child.output, bytes, sizeof bytes);
    bool is_open = count > 0 || (count < 0 && errno == EINTR);

    g_byte_array_remove_range(process->replies, 0, process->taken);
    process->taken = 0;
    if (count > 0)
        g_byte_array_append(process->replies, bytes, count);
    process->is_out_of_descriptors |= is_out_of_descriptors(process);
    return is_open;
}

static bool has_output(const struct adapter_process *process)
{
    return poll(&(struct pollfd){.fd = process->child.output, .events = POLLIN}, 1, 0) > 0;
}

/* Returns false if more must be read to tell. */
static bool take_reply(struct adapter_process *process, enum message_type type, struct cursor *body,
                       enum exchange *result)
{
    size_t available = process->replies->len - process->taken;

    if (available < PROTOCOL_HEADER_SIZE)
        return false;

    const uint8_t *start = process->replies->data + process->taken;
    struct cursor header = cursor_make(start, available, "adapter", "reply");
    uint32_t found_type = cursor_u32(&header);
    uint32_t size = cursor_u32(&header);

    *result = EXCHANGE_GARBLED;
    if (found_type != type || size > MAX_REPLY_SIZE ||
        (cursor_left(&header) > size && process->replies_due == 1))
        return true;
    if (cursor_left(&header) < size)
        return false;
    *body = cursor_make(start, PROTOCOL_HEADER_SIZE + size, "adapter", "reply");
    cursor_bytes(body, PROTOCOL_HEADER_SIZE);
    process->taken += PROTOCOL_HEADER_SIZE + size;
    process->replies_due--;
    *result = EXCHANGE_REPLIED;
    return true;
}

enum exchange adapter_process_exchange(struct adapter_process *process, enum message_type type,
                                       unsigned timeout_ms, struct cursor *body, GError **error)
{
    gint64 deadline = 0;
    enum exchange result;

    while (!take_reply(process, type, body, &result)) {
        struct pollfd pipes[] = {{.fd = process->child.output, .events = POLLIN},
                                 {.fd = process->child.input, .events = POLLOUT}};

        deadline = deadline ?: g_get_monotonic_time() + timeout_ms * G_TIME_SPAN_MILLISECOND;

        enum wait_result wait = wait_for_any(pipes, process->outbox.size ? 2 : 1, deadline, error);

        if (wait != WAIT_READY) {
            process->is_out_of_descriptors |= is_out_of_descriptors(process);
            return wait == WAIT_TIMED_OUT ? EXCHANGE_TIMED_OUT : EXCHANGE_FAILED;
        }
        /* What an adapter wrote before it died comes first. */
        if (!(pipes[0].revents ? receive_some(process) : send_some(process) || has_output(process)))
            return EXCHANGE_ENDED;
    }
    return result;
}

int adapter_process_stop(struct adapter_process *process, int grace_ms)
{
    int status = child_finish(&process->child, grace_ms);

    free(process->outbox.bytes);
    g_clear_pointer(&process->replies, g_byte_array_unref);
    *process = (struct adapter_process){0};
    return status;
}
