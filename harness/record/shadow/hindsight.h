/* What later instructions showed about earlier stacks. A moment counts the noted stacks. */
#ifndef UNWINDIFF_HARNESS_RECORD_SHADOW_HINDSIGHT_H
#define UNWINDIFF_HARNESS_RECORD_SHADOW_HINDSIGHT_H

#include "harness/record/shadow/activation.h"

struct hindsight {
    GHashTable *changed;     /* callee to the set of callee-saved registers that it has returned changed */
    GHashTable *confirmed;   /* the presumed return addresses that were returned to */
    GByteArray *fates;       /* how each call ended, by its serial */
    GHashTable *overwritten; /* a serial to the array of struct saved_slot that its function overwrote */
};

void hindsight_init(struct hindsight *hindsight);
void hindsight_deinit(struct hindsight *hindsight);

/* Gives a call its serial, if it has none. Nothing is kept of other calls, of which there may be billions. */
void hindsight_keep_call(struct hindsight *hindsight, struct frame_note *note);
/* A call has returned to `frame` with these registers. Unless `is_exact`, SP is not the frame's. */
void hindsight_add_return(struct hindsight *hindsight, const struct frame *frame, struct frame_note *note,
                          const struct registers *registers, bool is_exact);
/* A callee has returned, but to another address, which it may have put in the slot of its return address. */
void hindsight_add_diversion(struct hindsight *hindsight, struct frame_note *note, bool is_by_slot);
/* A callee has put a value of another context in this slot, and then switched to that context. */
void hindsight_add_overwritten(struct hindsight *hindsight, struct frame_note *note,
                               const struct saved_slot *slot);

void hindsight_apply(const struct hindsight *hindsight, const struct arch *arch,
                     const struct snapshot *snapshot, struct noted_stack *noted);

/* A set of moments, which g_array_unref() frees. */
GArray *moments_create(void);
/* Adds those from `first` up to, but not including, `end`. No earlier range may end after it. */
void moments_add(GArray *set, uint64_t first, uint64_t end);
bool moments_contain(const GArray *set, uint64_t moment);

#endif
