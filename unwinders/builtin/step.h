/* The full path: one step from a frame to its caller, with every register. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_STEP_H
#define UNWINDIFF_UNWINDERS_BUILTIN_STEP_H

#include "unwinders/builtin/space.h"

/* The unwinding of one sample. */
struct walk {
    struct unwindiff_space *space;
    const struct unwindiff_sample *sample;
    size_t expression_budget;
    uint64_t address_mask;    /* 0 until it is needed */
    enum unwindiff_stop stop; /* why the last function that returned false did so */
    const char *detail;
};

struct frame_state {
    uint64_t pc; /* a return address keeps its mode */
    enum unwindiff_kind kind;
    enum unwindiff_method method;
    const struct plan *plan; /* for `pc`, by the CFI */
    uint64_t callee_pc;      /* of the frame before, and the key of its plans; not for the first frame */
    unsigned callee_key;
    /*
     * A scratch register without a rule is carried along as libgcc does, because hand-written CFI may rest on
     * one across a call. It is never reported.
     */
    struct registers registers;
};

static inline bool walk_fail(struct walk *walk, enum unwindiff_stop stop, const char *detail)
{
    walk->stop = stop;
    walk->detail = detail;
    return false;
}

static inline unsigned frame_key(const struct frame_state *frame)
{
    return frame->kind == UNWINDIFF_KIND_INTERRUPTED ? KEY_INTERRUPTED : KEY_RETURN;
}

/* These return false, and leave the reason in the walk. */
bool walk_read_word(struct walk *walk, uint64_t address, uint64_t *value);
/* Runs a plan that has rules. The caller's pc may turn out not to be code: see its plan. */
bool step_by_plan(struct walk *walk, const struct plan *plan, const struct frame_state *callee,
                  struct frame_state *caller);

/* The bits of a signed return address that are the address. */
uint64_t find_address_mask(const struct walk *walk);

static inline uint64_t walk_address_mask(struct walk *walk)
{
    if (!walk->address_mask)
        walk->address_mask = find_address_mask(walk);
    return walk->address_mask;
}

/* For an exact pc that is not code: the same without a signature, if that is code. */
uint64_t walk_plain_pc(struct walk *walk, uint64_t pc);
/* Sets a caller's pc, kind and plan. */
void frame_arrive(struct walk *walk, struct frame_state *frame, uint64_t pc, bool is_exact);

#endif
