/* The inside of the QEMU engine. qemu_start.c starts it, and qemu_control.c drives it with these requests. */
#ifndef UNWINDIFF_HARNESS_RECORD_ENGINES_QEMU_H
#define UNWINDIFF_HARNESS_RECORD_ENGINES_QEMU_H

#include "harness/record/engines/engine.h"
#include "harness/record/engines/stub.h"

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
    size_t flags_offset; /* in the engine's block of registers */
    char *emulator;      /* the file that the process runs until the program calls exec */
    unsigned extra_numbers[MAX_EXTRA_VALUES]; /* the stub's numbers for the engine's extra values */
    uint64_t handlers[LAST_SIGNAL + 1];
    bool knows_handlers;
    bool overshoots;       /* a step over a system call was seen to run one more instruction */
    bool store_has_failed; /* a store-exclusive was stepped, and its loop has not been retried */
    uint64_t unchanged;    /* registers outside the block that the present step is known to leave alone */
    struct patch held_at;
    uint64_t held_pc; /* where the held thread goes on */
};

extern const struct engine_operations qemu_operations;

static inline bool qemu_is_stopped(const struct qemu *qemu)
{
    return qemu->engine.state == ENGINE_STOPPED;
}

/* NULL once the process has ended. The caller frees it. */
char *qemu_running_program(const struct qemu *qemu);

bool qemu_load_registers(struct qemu *qemu, GError **error);
bool qemu_load_extras(struct qemu *qemu, GError **error);
bool qemu_read_register(struct qemu *qemu, unsigned number, uint64_t *value, GError **error);
bool qemu_store_block(struct engine *engine, GError **error);
bool qemu_move_to(struct qemu *qemu, uint64_t pc, GError **error);

/* Sets `thread` and `signal` from the stop. SIGTRAP is taken for the stub's own. */
bool qemu_resume(struct qemu *qemu, const char *request, GError **error);
/* `action` is 's' or 'c'. A stop of another thread fails, as the current one could no longer be held. */
bool qemu_resume_thread(struct qemu *qemu, char action, int signal, GError **error);
bool qemu_set_breakpoints(struct qemu *qemu, bool present, const uint64_t *addresses, size_t count,
                          GError **error);
/* Continues the current thread, with breakpoints at the addresses for that time alone. */
bool qemu_continue_to(struct qemu *qemu, const uint64_t *addresses, size_t count, int signal, GError **error);

/* Nothing is written where there is no memory: the thread will fault there, and so stop. */
bool qemu_apply_patch(struct qemu *qemu, struct patch *patch, uint64_t address, const void *bytes,
                      size_t size, GError **error);
/* Patches in a jump to itself. The address has the mode in it. */
bool qemu_make_spin(struct qemu *qemu, struct patch *patch, uint64_t address, GError **error);
bool qemu_remove_patch(struct qemu *qemu, const struct patch *patch, GError **error);

#endif
