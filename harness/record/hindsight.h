/* What later instructions showed about earlier stacks. A moment counts the stacks noted so far. */
#ifndef UNWINDIFF_HARNESS_RECORD_HINDSIGHT_H
#define UNWINDIFF_HARNESS_RECORD_HINDSIGHT_H

#include "harness/record/shadow.h"

struct hindsight {
    GHashTable *changed;   /* callee to the set of callee-saved registers that it has returned changed */
    GHashTable *confirmed; /* the presumed return addresses that were returned to */
    GArray *switches;      /* the moments in the middle of a context switch, as ordered ranges */
};

void hindsight_init(struct hindsight *hindsight);
void hindsight_deinit(struct hindsight *hindsight);

/* A call has returned to `frame` with these registers. */
void hindsight_add_return(struct hindsight *hindsight, const struct frame *frame,
                          const struct frame_note *note, const struct registers *registers);
/* The moments from `first` up to, but not including, `end`. No earlier range ends after it. */
void hindsight_add_switch(struct hindsight *hindsight, uint64_t first, uint64_t end);

void hindsight_apply(const struct hindsight *hindsight, struct noted_stack *noted);

#endif
