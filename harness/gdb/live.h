/*
 * Backtraces from one long-lived gdb-multiarch that reads a live, stopped program. The caller keeps
 * control of the program: GDB only ever reads, and only during gdb_live_backtrace().
 */
#ifndef UNWINDIFF_HARNESS_GDB_LIVE_H
#define UNWINDIFF_HARNESS_GDB_LIVE_H

#include <glib.h>

#include "arch/arch.h"
#include "unwinders/stack.h"

struct gdb_live;

/*
 * The domain of an error that says what GDB cannot do, such as load a file. Any other is the harness's own.
 */
#define GDB_REFUSAL g_quark_from_static_string("unwindiff-gdb-refusal")

/* An ELF file that the program has mapped. */
struct gdb_module {
    const char *host_path; /* where GDB can open it; the vDSO's image is given as a file too */
    uint64_t bias;
    const char *debug_path; /* its separate debug file, or NULL; GDB follows a debug link by itself */
};

struct gdb_live_program {
    const struct arch *arch;
    /*
     * Sends one remote-protocol request that only reads (g, p, qXfer:features:read) to the program's own
     * stub, for the recorded thread, and gives the decoded reply. So GDB sees the stub's registers and
     * depends on no table of ours. NULL for a program that has no stub.
     */
    bool (*ask_stub)(void *data, const char *request, GString *reply, GError **error);
    /* Returns how many bytes could be read. */
    size_t (*read_memory)(void *data, uint64_t address, void *into, size_t size);
    void *data;
    bool has_holes; /* readable memory may begin and end within a page, as a dump does */
};

/* The state of the stopped thread. */
struct gdb_live_stop {
    const struct registers *registers; /* served to GDB only where there is no stub */
    uint64_t pauth_mask;               /* 0 where return addresses are not signed */
    uint64_t vector_length;            /* the extra value that arch/debugger.h names, or 0; as `registers` */
    unsigned mode;                     /* of the instruction at the pc; as `registers` */
};

/* Fails if GDB is not installed. GDB itself may start as late as the first backtrace. */
struct gdb_live *gdb_live_create(const struct gdb_live_program *program, GError **error);
const char *gdb_live_version(const struct gdb_live *gdb);
/* Copies the whole list. Called before the first backtrace and after each change. */
void gdb_live_set_modules(struct gdb_live *gdb, const struct gdb_module *modules, size_t count);
/*
 * Physical frames with sp and callee-saved registers. A GDB that crashes or hangs costs this sample, and
 * the stack's status says so. Fails if GDB cannot be shown to have loaded every module.
 */
bool gdb_live_backtrace(struct gdb_live *gdb, const struct gdb_live_stop *stop, struct stack *stack,
                        GError **error);
void gdb_live_destroy(struct gdb_live *gdb);

#endif
