/*
 * The memory that the plugin inside QEMU shares with the harness. Each thread of the program writes records
 * to a channel of its own, and runs ahead while the harness reads them. At a record that pauses, it waits
 * until the harness has finished with it, so that the harness can look at its memory. Nothing here needs a
 * descriptor, which the program could see or close.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_EVENTS_CHANNEL_H
#define UNWINDIFF_HARNESS_RECORD_EVENTS_CHANNEL_H

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "harness/record/events/event.h"

#define MAX_CHANNELS 1024
#define CHANNEL_BYTES (1u << 18)
#define MAX_STOPS 1024
/* A function saves registers at one end of its frame or the other, within this many bytes. */
#define FRAME_END_BYTES 256
/* Both sides keep a copy of so much of the stack, for samples without a pause. */
#define MIRROR_BYTES (60 * 1024)
/* Such a sample has this many bytes below SP. */
#define MIRRORED_BELOW_SP 320
#define MAX_RECORD_BYTES (MIRROR_BYTES + 1024)
#define CACHE_LINE __attribute__((aligned(64)))

enum record_type {
    RECORD_MOVE,   /* the thread has run up to and through `instruction` */
    RECORD_SIGNAL, /* likewise or not, and is now at the start of a handler */
    RECORD_SIGRETURN,
    RECORD_START,
};

enum record_flag {
    RECORD_PAUSES = 1, /* with either of these two, it has every register */
    RECORD_IS_SAMPLE = 2,
    RECORD_FOLLOWS_MAPPING = 4,
    RECORD_FOLLOWS_FORK = 8, /* the first of a new process */
    RECORD_ENDS_THREAD = 16,
    RECORD_MAY_SWITCH = 32, /* to a context that another thread has suspended */
};

/*
 * The values of `changed` follow it, and then the bytes of the two pieces of memory. A sample that does not
 * pause has one piece, from MIRRORED_BELOW_SP below SP up to where the mirror is still right.
 */
struct record {
    uint16_t size; /* a multiple of 8 */
    uint8_t type, flags;
    uint16_t lower_size, upper_size; /* of memory from SP up, and of memory that ends at `frame_end` */
    uint64_t frame_end;
    uint64_t from, pc;
    /* Before the instruction, and at its highest since the last record. */
    uint64_t sp_before, sp_peak;
    uint8_t kind, instruction_size;
    uint8_t link;        /* the number of a call's unusual link register, or NO_REGISTER */
    uint8_t mode;        /* at `pc`, in a record that has every register */
    bool may_be_skipped; /* the instruction has a condition */
    uint16_t popped;
    uint64_t changed; /* the registers that differ from the last record's */
};

enum channel_state {
    CHANNEL_FREE,
    CHANNEL_CLAIMED,
    CHANNEL_OPEN,
};

/* A record never wraps: one that starts near the end runs on into the spare bytes. */
struct channel {
    CACHE_LINE _Atomic uint32_t state;
    uint32_t process, thread;
    uint32_t parent_process, parent_thread; /* with RECORD_FOLLOWS_FORK */
    _Atomic uint32_t sampling; /* an enum sampling, which the harness changes only during a pause */
    struct leeway leeway;      /* likewise */
    _Atomic uint32_t is_in_exec, forks_taken;
    CACHE_LINE _Atomic uint32_t written;
    /*
     * `drafted` is the end of the last record, and `written` that of the last batch. The harness polls only
     * `written`.
     */
    CACHE_LINE _Atomic uint32_t drafted;
    _Atomic uint64_t instructions;
    CACHE_LINE _Atomic uint32_t read;
    _Atomic uint32_t writer_sleeps;
    CACHE_LINE uint8_t bytes[CHANNEL_BYTES + MAX_RECORD_BYTES];
};

struct shared_area { /* NOLINT(clang-analyzer-optin.performance.Padding): it keeps cache lines apart */
    /* Set before QEMU starts. */
    uint32_t arch_index;
    uint32_t sampling;      /* of a new thread */
    uint64_t every, visits; /* no limit of visits is 0 */

    /* A thread pauses at these addresses. The harness only ever adds to them. */
    _Atomic uint32_t stop_count;
    _Atomic uint64_t stops[MAX_STOPS];

    /* From the plugin. */
    uint64_t memory_base;
    char problem[256]; /* why it refuses to work */
    _Atomic uint32_t is_installed, unfollowed_threads;
    _Atomic uint32_t channel_count; /* no channel from here up has been used */

    CACHE_LINE _Atomic uint32_t reader_sleeps;
    struct channel channels[MAX_CHANNELS];
};

/* Returns at once unless the word has this value, and may return early. */
static inline void futex_wait(_Atomic uint32_t *word, uint32_t value, long milliseconds)
{
    syscall(SYS_futex, word, FUTEX_WAIT, value, &(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL,
            0);
}

static inline void futex_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

#endif
