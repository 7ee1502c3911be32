/* The registers and the memory of the guest thread that is running, from inside QEMU. */
#ifndef UNWINDIFF_HARNESS_RECORD_PLUGIN_GUEST_H
#define UNWINDIFF_HARNESS_RECORD_PLUGIN_GUEST_H

#include <glib.h>

#include "arch/arch.h"

/* One thread's. */
struct guest {
    const struct arch *arch;
    uint64_t memory_base;
    int (*read_by_number)(void *cpu, GByteArray *into, int number); /* NULL with QEMU's official interface */
    void *cpu;
    void *handles[MAX_REGISTERS], *mode_handle;
    const uint8_t *in_state[MAX_REGISTERS]; /* where QEMU keeps those that `read_by_number` lacks; or NULL */
    GByteArray *scratch;
    uint64_t readable_start, readable_end; /* host addresses of pages that were readable */
};

/* In the thread itself. Returns why its registers cannot be read, or NULL. */
const char *guest_init(struct guest *guest, const struct arch *arch, uint64_t memory_base);
void guest_deinit(struct guest *guest);

uint64_t guest_register(struct guest *guest, unsigned number);
unsigned guest_mode(struct guest *guest);
/* These return how many bytes can be read. Touching an unmapped page would kill the guest. */
size_t guest_readable(struct guest *guest, uint64_t address, size_t size);
size_t guest_read(struct guest *guest, uint64_t address, void *into, size_t size);

static inline const uint8_t *guest_pointer(const struct guest *guest, uint64_t address)
{
    return GSIZE_TO_POINTER(address + guest->memory_base);
}

/* For after a system call, which may have unmapped memory. */
static inline void guest_forget_pages(struct guest *guest)
{
    guest->readable_start = guest->readable_end = 0;
}

#endif
