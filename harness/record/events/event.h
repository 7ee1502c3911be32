/* What an engine reports of a running program. An event knows nothing of frames. */
#ifndef UNWINDIFF_HARNESS_RECORD_EVENTS_EVENT_H
#define UNWINDIFF_HARNESS_RECORD_EVENTS_EVENT_H

#include "arch/execution.h"

enum event_kind {
    EVENT_THREAD_START, /* the thread is at its first instruction, or at the program's entry point */
    EVENT_GAP,          /* it has run on without being followed */
    EVENT_INSTRUCTION,  /* it has run one instruction, other than a sigreturn */
    EVENT_SIGNAL,       /* it is at the first instruction of a handler */
    EVENT_SIGRETURN,
    EVENT_THREAD_EXIT, /* its next instruction ends it */
    EVENT_MAPPINGS,    /* the process's mappings may have changed */
};

struct event {
    enum event_kind kind;
    uint32_t process, thread; /* they are equal for a process's first thread */
    /* The thread's own, which must stay readable until its next event. */
    const struct registers *registers;
    uint64_t signature_mask; /* the bits of a return address that hold its authentication code */
    /* With EVENT_INSTRUCTION and EVENT_SIGNAL: the registers before it. */
    const struct registers *before;
    struct instruction instruction; /* with EVENT_INSTRUCTION */
};

#endif
