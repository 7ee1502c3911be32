#include "harness/record/plugin/guest.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/execution.h"
#include "harness/record/plugin/qemu_api.h"

#define PAGE_BYTES UINT64_C(4096)
#define KERNEL_SIGNAL_SET_BYTES 8

static int read_into_scratch(struct guest *guest, unsigned number)
{
    guest->scratch->len = 0;
    if (guest->read_by_number)
        return guest->read_by_number(guest->cpu, guest->scratch,
                                     (int)arch_register_by_number(guest->arch, number)->stub);
    qemu_plugin_read_register(guest->handles[number], guest->scratch);
    return (int)guest->scratch->len;
}

static const char *find_handles(struct guest *guest)
{
    g_autoptr(GArray) list = qemu_plugin_get_registers();

    for (size_t i = 0; i < guest->arch->register_count; i++) {
        const struct arch_register *entry = &guest->arch->registers[i];

        if (entry->stub >= list->len)
            return "it lists too few registers";
        guest->handles[entry->number] = g_array_index(list, struct qemu_register, entry->stub).handle;
    }
    return NULL;
}

/* Before version 9, plugins get no registers. But QEMU's program exports the function that its stub uses. */
static const char *find_reader(struct guest *guest)
{
    void *const *cpu = dlsym(RTLD_DEFAULT, "thread_cpu");

    guest->read_by_number = dlsym(RTLD_DEFAULT, arch_execution(guest->arch)->qemu_register_reader);
    guest->cpu = cpu ? *cpu : NULL;
    return guest->cpu && guest->read_by_number
               ? NULL
               : "it has no interface for registers, and hides its own symbols";
}

const char *guest_init(struct guest *guest, const struct arch *arch, uint64_t memory_base)
{
    *guest = (struct guest){.arch = arch, .memory_base = memory_base, .scratch = g_byte_array_sized_new(64)};

    const char *problem = qemu_plugin_get_registers ? find_handles(guest) : find_reader(guest);

    for (size_t i = 0; !problem && i < arch->register_count; i++)
        if (read_into_scratch(guest, arch->registers[i].number) != (int)arch->word_size)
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

    read_into_scratch(guest, number);
    return arch->word_size == 8 ? load_unsigned(guest->scratch->data, 8, arch->is_big_endian)
                                : load_unsigned(guest->scratch->data, 4, arch->is_big_endian);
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
