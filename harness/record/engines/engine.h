/*
 * An engine runs a program and reports its events. The thread of the last event is the current one. Between
 * calls it stands still while the others run, unless the engine runs ahead and has not paused it. Addresses
 * and signal numbers are the program's own.
 *
 * An operation fails only for a fault of the set-up. A program that ends or blocks says so in `state`.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_ENGINES_ENGINE_H
#define UNWINDIFF_HARNESS_RECORD_ENGINES_ENGINE_H

#include "harness/record/engines/keeper.h"
#include "harness/record/engines/program.h"
#include "harness/record/events/event.h"
#include "harness/system/child.h"
#include "unwinders/snapshot.h"

#define PAGE_BYTES UINT64_C(4096)
#define MAX_REGISTER_BLOCK 512

enum engine_state {
    ENGINE_STOPPED,
    ENGINE_EXITED,   /* `code` is the exit status */
    ENGINE_KILLED,   /* `code` is the signal */
    ENGINE_REPLACED, /* by exec */
    ENGINE_BLOCKED,  /* it did not stop again within the time limit */
};

struct engine_options {
    const struct program *program;
    const char *cpu; /* may be NULL */
    unsigned timeout_seconds;
    /* For an engine that runs ahead. */
    enum sampling sampling; /* of each new thread */
    uint64_t every, visits;
};

struct engine_step {
    struct instruction instruction;
    enum system_call_role role; /* of a system call */
    uint64_t resume_at;         /* as `resume_address` gives it, for a sigreturn */
    bool follow_thread;         /* a thread that this step makes becomes current; its maker is held */
};

enum delivery {
    DELIVERY_NO_HANDLER, /* the thread is where it was, if it lives */
    DELIVERY_AT_HANDLER, /* before the handler's first instruction */
    DELIVERY_OVERSHOT,   /* somewhere else */
};

/* The general registers and the flags, in the engine's own layout. */
struct register_block {
    size_t size;
    uint8_t bytes[MAX_REGISTER_BLOCK];
};

struct engine;

struct event_listener {
    bool (*take)(void *data, const struct event *event, GError **error);
    /* Where the current thread's sigreturn would go, with its mode; or 0. A stub cannot step over one. */
    uint64_t (*resume_address)(void *data);
    void *data;
};

/*
 * What a debugger can do. GDB, in-process unwinders and running at full speed need it. None reports events.
 */
struct live_control {
    /* Runs one instruction, unless a signal comes first. */
    bool (*step)(struct engine *engine, const struct engine_step *step, GError **error);
    /* Delivers `signal`. */
    bool (*deliver)(struct engine *engine, enum delivery *delivery, GError **error);
    /*
     * Lets all threads run, with their signals, until one comes to one of the addresses and so becomes
     * current. The current thread must not stand at one of them.
     */
    bool (*run)(struct engine *engine, const uint64_t *addresses, size_t count, GError **error);
    /* Runs the current thread to an address. A signal on its way stops it, and is left in `signal`. */
    bool (*finish_call)(struct engine *engine, uint64_t address, GError **error);
    bool (*has_other_threads)(struct engine *engine);
    /* Lets a held thread go on. */
    bool (*release)(struct engine *engine, GError **error);
    /* Gives `block` to the current thread. */
    bool (*store_block)(struct engine *engine, GError **error);
    /* As in struct gdb_live_program; NULL without a stub. */
    bool (*ask_stub)(void *engine, const char *request, GString *reply, GError **error);
};

struct engine_operations {
    /* Moves the program on a little, and reports what happened, which may be nothing. */
    bool (*advance)(struct engine *engine, GError **error);
    void (*destroy)(struct engine *engine);
    /* An engine has one of these two. Without live control it runs ahead, and pauses at the stops. */
    const struct live_control *live;
    bool (*add_stop)(struct engine *engine, uint64_t address, GError **error);
};

/* The first member of each engine's own struct. */
struct engine {
    const struct engine_operations *operations;
    const struct live_control *live; /* that of the operations */
    struct event_listener listener;
    struct engine_options options;
    const struct arch *arch;
    const struct arch_execution *execution;
    unsigned pc, sp;                     /* register numbers */
    struct register_list call_registers; /* of a system call */
    uint64_t in_block;                   /* the registers that `block` holds */
    uint16_t block_offsets[MAX_REGISTERS];
    unsigned mode_offset; /* of the mode register, if there is one */
    char *version;        /* of the emulator; may be NULL */
    const char *cpu;      /* the model that it was given; may be NULL */

    struct keeper keeper;
    pid_t process;        /* the program's, also after its end */
    int memory;           /* /proc/PID/mem */
    uint64_t memory_base; /* the host's address of the program's address 0 */
    bool is_emulated;     /* the process holds an emulator's own mappings too */
    uint64_t entry, interpreter_base, vdso, hwcap;
    uint64_t stack_end; /* of the first thread */
    uint64_t pauth_mask;

    bool expects_no_signal; /* so a step need not first find out what the handlers are */
    bool follows_threads;   /* a new thread takes the place of the one that makes it */

    enum engine_state state;
    int code;
    bool is_lost; /* the last failure came from what the program did, as when another thread ended it */
    pid_t thread, held_thread;
    int signal; /* has arrived for the current thread and is not yet delivered; or 0 */
    struct register_block block;
    struct registers registers;
    unsigned mode; /* of the instruction at the pc */
    size_t extra_count;
    struct extra_value extras[MAX_EXTRA_VALUES];

    /* Of an engine that runs ahead. `registers` are those of the last pause or sample. */
    bool is_ahead;                 /* the thread has gone on since the event, so only `copies` can be read */
    bool is_sample_due;            /* at this event */
    enum sampling sampling;        /* the paused thread's, which the recorder may change */
    struct leeway leeway;          /* likewise; none unless the recorder gives it */
    struct memory_range copies[2]; /* of the thread's stack */
    uint64_t instructions, unfollowed_threads, unfollowed_execs;
};

/* These leave the program before its first instruction, which may be the dynamic linker's. */
struct engine *qemu_engine_start(const struct engine_options *options, GError **error);
struct engine *ptrace_engine_start(const struct engine_options *options, GError **error);
struct engine *plugin_engine_start(const struct engine_options *options, GError **error);
/* Fails if QEMU is missing, or in the domain NO_PLUGINS if it was built without them. */
#define NO_PLUGINS g_quark_from_static_string("unwindiff-no-plugins")
bool plugin_engine_check(const struct arch *arch, GError **error);
/* Kills the program, and every process that it has started. */
void engine_destroy(struct engine *engine);

static inline uint64_t engine_pc(const struct engine *engine)
{
    return engine->registers.value[engine->pc];
}

static inline uint64_t engine_sp(const struct engine *engine)
{
    return engine->registers.value[engine->sp];
}

static inline uint64_t engine_call_register(const struct engine *engine, unsigned slot)
{
    return engine->registers.value[engine->call_registers.numbers[slot]];
}

/* False if the stopped thread's process has ended, as when another thread has called exit(). */
bool engine_thread_lives(const struct engine *engine);
/* Sets `stack_end`, once the engine has started. */
void engine_find_stack_end(struct engine *engine);
/* Returns how many bytes could be read. */
size_t engine_read(const struct engine *engine, uint64_t address, void *into, size_t size);
bool engine_read_word(const struct engine *engine, uint64_t address, uint64_t *value);
/* At a function's first instruction. */
uint64_t engine_first_argument(const struct engine *engine);
/* Writes to read-only pages too. */
bool engine_write(const struct engine *engine, uint64_t address, const void *bytes, size_t size);
struct instruction engine_decode(const struct engine *engine, uint64_t address);
/* The next instruction, and what it does if it is a system call. */
struct engine_step engine_next_step(const struct engine *engine);
/* Fills in the thread, and its registers unless the event has some, and tells the listener. */
bool engine_report(struct engine *engine, struct event event, GError **error);

/* Changes `block` and `registers`. It takes store_block() to change the thread. */
void engine_set_register(struct engine *engine, unsigned number, uint64_t value);
/* Gives the thread a block that was saved earlier. */
bool engine_restore(struct engine *engine, const struct register_block *block, GError **error);

/*
 * Calls a function of the program with up to two arguments, on the stack that ends at `stack_top`, and
 * then puts back the general registers and the flags. A signal that arrives meanwhile is left in `signal`.
 */
bool engine_call(struct engine *engine, uint64_t function, const uint64_t arguments[2], uint64_t stack_top,
                 uint64_t *result, GError **error);

/* For the engines themselves. */
void engine_init(struct engine *engine, const struct engine_operations *operations,
                 const struct engine_options *options);
bool engine_spawn(struct engine *engine, const char *const *argv, const struct keeper_options *options,
                  GError **error);
bool engine_open_memory(struct engine *engine, GError **error);
void engine_take_auxiliary_vector(struct engine *engine, const void *bytes, size_t size);
void engine_place_in_block(struct engine *engine, unsigned number, unsigned offset);
/* Sets `registers` and `mode` from `block`. */
void engine_take_block(struct engine *engine);
gint64 engine_deadline(const struct engine *engine);

#endif
