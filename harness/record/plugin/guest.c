#include "harness/record/plugin/guest.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/execution.h"
#include "harness/record/plugin/qemu_api.h"

#define PAGE_BYTES UINT64_C(4096)
#define KERNEL_SIGNAL_SET_BYTES 8
/* The registers lie within so many bytes of the start of QEMU's struct for a processor. */
#define MAX_STATE_OFFSET 65536

static int read_into_scratch(struct guest *guest, unsigned stub_number, void *handle)
{
    guest->scratch->len = 0;
    if (guest->read_by_number)
        return guest->read_by_number(guest->cpu, guest->scratch, (int)stub_number);
    qemu_plugin_read_register(handle, guest->scratch);
    return (int)guest->scratch->len;
}

static int read_listed(struct guest *guest, unsigned number)
{
    return read_into_scratch(guest, arch_register_by_number(guest->arch, number)->stub,
                             guest->handles[number]);
}

/* Where the stub's numbers have a gap, a register's place in the list is not its number. */
static const struct qemu_register *find_in_list(const GArray *list, const char *name, unsigned stub_number)
{
    for (guint i = 0; i < list->len; i++)
        if (strcmp(g_array_index(list, struct qemu_register, i).name, name) == 0)
            return &g_array_index(list, struct qemu_register, i);
    return stub_number < list->len ? &g_array_index(list, struct qemu_register, stub_number) : NULL;
}

static const char *find_handles(struct guest *guest)
{
    const struct arch_execution *execution = arch_execution(guest->arch);
    g_autoptr(GArray) list = qemu_plugin_get_registers();
    const struct qemu_register *found = NULL;

    for (size_t i = 0; i < guest->arch->register_count; i++) {
        const struct arch_register *entry = &guest->arch->registers[i];

        if (!(found = find_in_list(list, entry->name, entry->stub)))
            return "it lists too few registers";
        guest->handles[entry->number] = found->handle;
    }
    if (guest->arch->mode_bits)
        found = find_in_list(list, execution->mode_register.name, execution->mode_register.stub);
    guest->mode_handle = found ? found->handle : NULL;
    return found ? NULL : "it lists too few registers";
}

/* The place is known by the values of the registers before it, one of which is SP. */
static const char *find_registers_in_state(struct guest *guest)
{
    const struct arch_execution *execution = arch_execution(guest->arch);
    size_t size = execution->qemu_state.first * sizeof(uint64_t);
    uint64_t values[MAX_REGISTERS];

    for (unsigned number = 0; number < execution->qemu_state.first; number++)
        values[number] = guest_register(guest, number);
    for (const uint8_t *place = guest->cpu; place < (const uint8_t *)guest->cpu + MAX_STATE_OFFSET;
         place += sizeof(uint64_t)) {
        if (memcmp(place, values, size) != 0)
            continue;
        for (unsigned i = 0; i < execution->qemu_state.count; i++)
            guest->in_state[execution->qemu_state.first + i] =
                place + size + i * execution->qemu_state.stride;
        return NULL;
    }
    return "its state of the processor has an unknown layout";
}

/* Before version 9, plugins get no registers. But QEMU's program exports the function that its stub uses. */
static const char *find_reader(struct guest *guest)
{
    void *const *cpu = dlsym(RTLD_DEFAULT, "thread_cpu");

    guest->read_by_number = dlsym(RTLD_DEFAULT, arch_execution(guest->arch)->qemu_register_reader);
    guest->cpu = cpu ? *cpu : NULL;
    if (!guest->cpu || !guest->read_by_number)
        return "it has no interface for registers, and hides its own symbols";
    return arch_execution(guest->arch)->qemu_state.count ? find_registers_in_state(guest) : NULL;
}

const char *guest_init(struct guest *guest, const struct arch *arch, uint64_t memory_base)
{
    *guest = (struct guest){.arch = arch, .memory_base = memory_base, .scratch = g_byte_array_sized_new(64)};

    const char *problem = qemu_plugin_get_registers ? find_handles(guest) : find_reader(guest);

    for (size_t i = 0; !problem && i < arch->register_count; i++)
        if (!guest->in_state[arch->registers[i].number] &&
            read_listed(guest, arch->registers[i].number) != (int)arch->word_size)
            problem = "a register has another size than expected";
    return problem;
}

void guest_deinit(struct guest *guest)
{
    g_clear_pointer(&guest->scratch, g_byte_array_unref);
}

uint64_t guest_register(struct guest *guest, unsigned number)
{
    const struct arch *arch = guest->arch;

    if (guest->in_state[number])
        return load_unsigned(guest->in_state[number], sizeof(uint64_t), HOST_IS_BIG_ENDIAN);
    read_listed(guest, number);
    return arch->word_size == 8 ? load_unsigned(guest->scratch->data, 8, arch->is_big_endian)
                                : load_unsigned(guest->scratch->data, 4, arch->is_big_endian);
}

unsigned guest_mode(struct guest *guest)
{
    if (!guest->arch->mode_bits)
        return 0;

    const struct arch_execution *execution = arch_execution(guest->arch);

    read_into_scratch(guest, execution->mode_register.stub, guest->mode_handle);
    return execution_mode(execution, arch_load_word(guest->arch, guest->scratch->data));
}

/* The kernel reads the new set before it looks at `how`, and refuses this one without changing anything. */
static bool is_readable(uint64_t page)
{
    int saved = errno;
    bool is_refused_as_invalid =
        page && syscall(SYS_rt_sigprocmask, -1, page, NULL, KERNEL_SIGNAL_SET_BYTES) != 0 && errno == EINVAL;

    errno = saved;
    return is_refused_as_invalid;
}

size_t guest_readable(struct guest *guest, uint64_t address, size_t size)
{
    uint64_t start = address + guest->memory_base, page = start & -PAGE_BYTES;

    if (page < guest->readable_start || page > guest->readable_end) {
        if (!is_readable(page))
            return 0;
        if (page + PAGE_BYTES != guest->readable_start)
            guest->readable_end = page + PAGE_BYTES;
        guest->readable_start = page;
    }
    while (guest->readable_end < start + size && is_readable(guest->readable_end))
        guest->readable_end += PAGE_BYTES;
    return guest->readable_end > start ? MIN(size, guest->readable_end - start) : 0;
}

size_t guest_read(struct guest *guest, uint64_t address, void *into, size_t size)
{
    size = guest_readable(guest, address, size);
    memcpy(into, guest_pointer(guest, address), size);
    return size;
}
