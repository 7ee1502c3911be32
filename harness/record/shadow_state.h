/* The inside of the shadow stack, which shadow.c and shadow_switches.c share. */
#ifndef UNWINDIFF_HARNESS_RECORD_SHADOW_STATE_H
#define UNWINDIFF_HARNESS_RECORD_SHADOW_STATE_H

#include "harness/record/activation.h"
#include "harness/record/hindsight.h"

struct shadow {
    const struct engine *engine;
    const struct modules *modules;
    const struct arch_register *link, *frame_pointer; /* either may be NULL */
    uint64_t callee_saved;
    uint64_t pushed_by_call; /* bytes */
    struct register_list context_layout;

    struct activation *current;
    struct activation *watched;
    bool watched_is_over;
    bool has_seen_all; /* each call that a context could be suspended in */
    GHashTable *resume_points;
    uint64_t moment;
    struct hindsight hindsight;
};

void shadow_make_current(struct shadow *shadow, struct activation *activation);
/* These two return the new current activation. */
struct activation *shadow_begin_activation(struct shadow *shadow, struct activation *caller);
struct activation *shadow_push_frame(struct shadow *shadow, uint64_t pc, uint64_t sp, enum frame_kind kind);
/* The return address that a function would use which had just been called. */
uint64_t shadow_return_address_at_entry(const struct shadow *shadow);
/* Nothing that the function has done so far was part of a switch. */
void shadow_clear_doubt(struct shadow *shadow);
void shadow_follow_return(struct shadow *shadow);

/* After a return or an indirect jump at the address `from`. */
void shadow_follow_transfer(struct shadow *shadow, const struct instruction *instruction, uint64_t from);
/* Control has left the current function otherwise than by a return or a tail call. */
void shadow_follow_switch(struct shadow *shadow);
/* After any other instruction. The first is needed only if SP has changed. */
void shadow_watch_stack_pointer(struct shadow *shadow, bool was_loaded, uint64_t old_sp);
void shadow_watch_for_switch(struct shadow *shadow, const struct registers *before);

#endif
