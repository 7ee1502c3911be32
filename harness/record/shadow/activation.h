/*
 * One run of a function, with the frame that it returns to. Activations form a tree, since each suspended
 * context keeps its own chain of callers, and each is freed with its last reference.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_SHADOW_ACTIVATION_H
#define UNWINDIFF_HARNESS_RECORD_SHADOW_ACTIVATION_H

#include <glib.h>

#include "harness/record/shadow/shadow.h"

/* A jump that may have been a call, made by hand. */
struct possible_call {
    struct frame frame;
    struct frame_note note;
    uint64_t from; /* the jump's address */
};

/* A word of a function's frame that held its return address, or one of its caller's registers. */
struct saved_slot {
    uint64_t address, value;
    uint64_t since; /* the moment at which it was seen to */
};

struct activation {
    struct activation *caller; /* NULL at the outer end of what is known */
    size_t depth;
    unsigned references;
    bool is_root;      /* there is no caller, not just no known one */
    bool has_returned; /* a chain that still leads here is stale */

    struct frame frame; /* the caller's, as it was at the call or the signal */
    struct frame_note note;
    uint64_t signal_context; /* the address of the saved registers, if `frame` was interrupted; or 0 */

    const struct shadow *watcher; /* the thread that has it as its watched call, until that is over */
    bool is_in_marked_handler;

    bool has_own_link;      /* it was called with its return address in an unusual register */
    GSList *possible_calls; /* those that have not returned, innermost first */
    GArray *saved_slots;    /* may be NULL */
    uint64_t searched_from; /* its frame has been searched for saved slots from here up */

    bool has_jumped_by_return;
    bool has_risen;           /* SP is in its caller's frame */
    bool has_ever_risen;      /* so it may have moved its frame, and SP no longer tells where that ends */
    bool has_left_stack;      /* SP is outside this function's frame, as far as values can tell */
    bool is_on_first_stack;   /* when it began */
    bool has_begun_to_switch; /* if it ends in a switch, then it is known when that began */
    uint64_t home_sp;         /* SP before it left the stack */
    uint64_t doubt_from;      /* the first moment that is in doubt if this function ends in a switch */
    GSList *resume_points;    /* those that it has made */
};

/* Takes a reference to `caller`, which may be NULL. */
struct activation *activation_create(struct activation *caller);
struct activation *activation_hold(struct activation *activation);
void activation_release(struct activation *activation);
/* If so, the function's frame ends at its caller's SP. */
bool activation_was_called(const struct activation *activation);
bool activation_descends_from(const struct activation *activation, const struct activation *ancestor);

struct resume_point {
    uint64_t pc, sp;
};

/*
 * The places that longjmp and context switches can go back to: the return address and SP of each call
 * that a live function has made. It maps each struct resume_point to its activation.
 */
GHashTable *resume_points_create(void);
void resume_points_add(GHashTable *points, struct activation *activation, uint64_t pc, uint64_t sp);
/* NULL if there is none. */
struct activation *resume_points_find(GHashTable *points, uint64_t pc, uint64_t sp);
/* For an activation whose stack has moved by this many bytes. */
void resume_points_move(GHashTable *points, struct activation *activation, uint64_t distance);
void resume_points_drop(GHashTable *points, struct activation *activation);

#endif
