/*
 * The memory that the recorder shares with its agent inside the program. All members are 8 bytes wide or
 * arrays of bytes, so the layout is the same on each architecture. Both sides are of one build.
 */
#ifndef UNWINDIFF_UNWINDERS_IN_PROCESS_EXCHANGE_H
#define UNWINDIFF_UNWINDERS_IN_PROCESS_EXCHANGE_H

#include <stdint.h>

#include "arch/execution.h"
#include "unwinders/stack.h"

#define MAX_IN_PROCESS_UNWINDERS 16
/* With room for the handler's own. */
#define MAX_EXCHANGED_FRAMES (MAX_FRAMES + 64)
#define AGENT_CPU_SECONDS 2
#define AGENT_TEXT_SIZE 256

enum agent_result {
    AGENT_UNFINISHED, /* the process ended or was killed, with the wait status in `code` */
    AGENT_ANSWERED,
    AGENT_CRASHED, /* with the signal in `code` */
    AGENT_LOOPED,
    AGENT_DEADLOCKED,
    AGENT_NOT_INTERRUPTED, /* no signal can be delivered there, as when SP points at no memory */
    AGENT_FAILED,          /* no fault of the unwinder's; `code` is errno */
};

struct agent_question {
    uint64_t needs_own_stack;
    uint64_t needs_own_trampoline; /* a copy of the usual one, without its CFI */
    uint64_t context_known;        /* bit N says that word N of the struct sigcontext is given */
    uint64_t context[MAX_LISTED_REGISTERS];
};

struct agent_answer {
    uint64_t result; /* enum agent_result */
    uint64_t code;
    uint64_t trampoline; /* the handler's return address */
    uint64_t count;
};

struct agent_loading {
    uint64_t function; /* 0 if the unwinder could not be loaded */
    char version[AGENT_TEXT_SIZE], api[AGENT_TEXT_SIZE], problem[AGENT_TEXT_SIZE];
};

struct agent_exchange {
    uint64_t stack_top; /* for the recorder's calls of unwindiff_agent_ask() */
    struct agent_loading loading;
    struct agent_question question;
    struct agent_answer answer;
    struct {
        uint64_t pc, sp;
    } frames[MAX_EXCHANGED_FRAMES];
};

/* Returns NULL on failure. */
struct agent_exchange *unwindiff_agent_start(void);
void unwindiff_agent_load(const char *path, unsigned index);
/* Leaves the process as it was: its signals, its errno, and all but the general registers. */
void unwindiff_agent_ask(unsigned index);

#endif
