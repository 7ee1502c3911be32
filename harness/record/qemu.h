/* What the two halves of the QEMU engine share: qemu_start.c starts it, and qemu_control.c drives it. */
#ifndef UNWINDIFF_HARNESS_RECORD_QEMU_H
#define UNWINDIFF_HARNESS_RECORD_QEMU_H

#include "harness/record/engine.h"
#include "harness/record/stub.h"

#define LAST_SIGNAL 64

/* Instructions that are written over the program's for a moment. */
struct patch {
    uint64_t address;
    size_t size; /* 0 if nothing was written */
    uint8_t original[8];
};

struct qemu {
    struct engine engine;
    struct stub stub;
    unsigned extra_numbers[MAX_EXTRA_VALUES]; /* the stub's numbers for the engine's extra values */
    uint64_t handlers[LAST_SIGNAL + 1];
    bool knows_handlers;
    bool overshoots;       /* a step over a system call was seen to run one more instruction */
    bool store_has_failed; /* a store-exclusive was stepped, and its loop has not been retried */
    struct patch held_at;
    uint64_t held_pc; /* where the held thread goes on */
};

extern const struct engine_operations qemu_operations;

bool qemu_load_registers(struct qemu *qemu, GError **error);
bool qemu_load_extras(struct qemu *qemu, GError **error);
bool qemu_read_register(struct qemu *qemu, unsigned number, uint64_t *value, GError **error);

#endif
