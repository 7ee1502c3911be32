/* What an engine reports of a running program. An event knows nothing of frames. */
#ifndef UNWINDIFF_HARNESS_RECORD_EVENTS_EVENT_H
#define UNWINDIFF_HARNESS_RECORD_EVENTS_EVENT_H

#include "arch/execution.h"

/* Where an engine that runs ahead stops a thread for a sample. */
enum sampling {
    SAMPLING_OFF,
    SAMPLING_CHOSEN, /* as `every` and `visits` say */
    SAMPLING_EACH_STEP,
};

/*
 * Lets a thread send samples without a pause, each with a copy of its stack, while SP is close enough to
 * `stack_end`. It holds until the thread's next pause.
 */
struct leeway {
    uint32_t samples;
    uint64_t stack_end;
    uint64_t until; /* it ends when control is transferred to this address */
};

enum event_kind {
    EVENT_THREAD_START, /* the thread is at its first instruction, or at the program's entry point */
    EVENT_GAP,          /* it has run on without being followed */
    EVENT_INSTRUCTION,  /* it has run an instruction other than a sigreturn, or several that transfer no
                           control */
    EVENT_SIGNAL,       /* it is at the first instruction of a handler */
    EVENT_SIGRETURN,
    EVENT_THREAD_EXIT, /* its next instruction ends it */
    EVENT_MAPPINGS,    /* the process's mappings may have changed */
    EVENT_FORK,        /* the thread is the only one of a new process, which is a copy of `parent_thread`'s */
    EVENT_PAUSE,       /* an engine that runs ahead has all its registers, and its memory or stack */
};

struct event {
    enum event_kind kind;
    uint32_t process, thread; /* they are equal for a process's first thread */
    /* The thread's own, which must stay readable until its next event. */
    const struct registers *registers;
    uint64_t signature_mask; /* the bits of a return address that hold its authentication code */
    /* With EVENT_INSTRUCTION and EVENT_SIGNAL: the registers before it. */
    const struct registers *before;
    struct instruction instruction;         /* with EVENT_INSTRUCTION */
    uint32_t parent_process, parent_thread; /* with EVENT_FORK */
};

#endif
