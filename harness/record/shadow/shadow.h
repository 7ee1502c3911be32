/*
 * A shadow stack holds the true callers of one thread's current instruction, from that thread's events. It
 * never reads CFI. Some of the truth shows only later: that a callee does not preserve a register, or that a
 * change of SP began a context switch. So a stack is noted first, and settled when the recording is over.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_SHADOW_SHADOW_H
#define UNWINDIFF_HARNESS_RECORD_SHADOW_SHADOW_H

#include "harness/record/events/event.h"
#include "harness/record/shadow/process_view.h"
#include "unwinders/snapshot.h"
#include "unwinders/stack.h"

/* The stop of a true stack whose outermost frame may have a caller that execution did not show. */
#define STOP_UNKNOWN_CALLER "unknown-caller"

struct shadow;
struct shadows; /* those of one program, and of the processes that it forks */

/* What becomes of a frame if its callee never returns to it. */
enum frame_doubt {
    DOUBT_NONE,     /* it stands, unless the callee has replaced its return address */
    DOUBT_LIKELY,   /* the stack is unknown from there on */
    DOUBT_POSSIBLE, /* it was no frame, and is left out */
};

/* How a call has ended. */
enum fate {
    FATE_OPEN, /* it has not returned, or was left by a switch */
    FATE_RETURNED,
    FATE_RETURNED_WITH_OTHER_SP,
    FATE_DIVERTED_BY_SLOT,
    FATE_DIVERTED, /* so a slot that held the return address held only a copy */
};

/* What it takes to settle one frame. */
struct frame_note {
    uint64_t serial;      /* names this one call, once a noted stack has it; 0 until then */
    uint64_t callee;      /* where the call went; 0 if no call was seen */
    uint64_t return_slot; /* where the callee keeps the return address; 0 if that is not known */
    enum frame_doubt doubt;
    enum fate fate;   /* so far */
    bool is_presumed; /* it is a frame only if some call returns to its pc */
    bool is_last;     /* if it is a frame, then nothing is known beyond it */
};

struct noted_stack {
    const struct shadow *shadow;
    uint64_t moment;
    struct frame_note notes[MAX_FRAMES];
    struct stack stack;
};

struct shadows *shadows_create(const struct process_view *view);
void shadows_destroy(struct shadows *shadows);
/* Returns the shadow stack of the event's thread, which lives as long as the others. */
struct shadow *shadows_take_event(struct shadows *shadows, const struct event *event);

/* After a gap: takes the callers of the current function from GDB. */
void shadow_adopt(struct shadow *shadow, const struct stack *backtrace);
/* Where a sigreturn would go now; 0 if that is not known. */
uint64_t shadow_resume_address(const struct shadow *shadow);

/* How many callers are known, and where the current function returns to if there is one. */
size_t shadow_depth(const struct shadow *shadow);
uint64_t shadow_return_address(const struct shadow *shadow);

/* Marks the current call. It is over once it has returned, or a jump has taken control to a caller. */
void shadow_watch_call(struct shadow *shadow);
bool shadow_watched_call_is_over(const struct shadow *shadow);
/* A call that is not over goes with its context, if another thread resumes that. */
bool shadow_is_in_watched_call(const struct shadow *shadow);
/* 0 outside a watched call. */
uint64_t shadow_watched_return_address(const struct shadow *shadow);

/* At a handler's first instruction. The mark holds for all that it calls, but for a watched call. */
void shadow_mark_handler(struct shadow *shadow);
bool shadow_is_in_marked_handler(const struct shadow *shadow);

void shadow_note(struct shadow *shadow, struct noted_stack *noted);
/* Makes the stack that was noted last unknown. */
void shadow_doubt_last_note(struct shadow *shadow);
void shadow_settle(const struct snapshot *snapshot, struct noted_stack *noted);

/* The SP of each live frame that may be on another stack than its callee, innermost first. */
size_t shadow_other_stacks(const struct shadow *shadow, uint64_t *addresses, size_t capacity);
/* Whether the thread runs on the stack that it was born with. */
bool shadow_is_on_first_stack(const struct shadow *shadow);

#endif
