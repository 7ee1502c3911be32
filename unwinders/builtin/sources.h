/*
 * The sources of rows. Each says what its own evidence shows, and arbiter.c decides which of them is asked.
 *
 * Most need only the files, and write a draft of a plan. Those that need the sample take a step instead.
 */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_SOURCES_H
#define UNWINDIFF_UNWINDERS_BUILTIN_SOURCES_H

#include "unwinders/builtin/code_view.h"
#include "unwinders/builtin/step.h"

/* A plan while it is compiled. */
struct draft {
    struct unwindiff_space *space;
    uint64_t pc;      /* without its mode */
    unsigned mode;    /* of a return address; an exact pc does not show its own */
    uint64_t address; /* within the instruction whose row applies */
    const struct mapping *mapping;
    struct code_view code;
    const struct shape_match *trampoline; /* the signal trampoline that a return address leads to, or NULL */
    enum {
        TABLES_UNREAD, /* there is no file to read them from */
        TABLES_LACK_FUNCTION,
        TABLES_HAVE_FUNCTION,
    } coverage;
    uint64_t function_start; /* an ELF virtual address, if DWARF has the function */
    struct row row;          /* only if the plan has rules */
    bool is_for_whole_row;
    bool may_be_careless; /* the row is DWARF's, and of a kind that is often wrong */
    bool has_only_row;    /* with that: it is the only row of its FDE */
    bool starts_at_entry; /* with that: the FDE starts as a function does, and not as a cold part */
    struct plan *plan;    /* without room for its rules */
};

/* Leaves the draft without rules. The detail is copied. */
void draft_set_stop(struct draft *draft, enum unwindiff_stop stop, const char *detail);

/* Says that the draft's row has been replaced by one that is not from the tables. */
static inline void draft_set_method(struct draft *draft, enum unwindiff_method method)
{
    draft->plan->has_rules = true;
    draft->plan->method = method;
    draft->plan->section = NULL;
    draft->plan->sp_from_cfa = 0;
}

/* The draft's pc with its mode, by which the code is read. */
static inline uint64_t draft_pc_with_mode(const struct draft *draft)
{
    return draft->pc + (draft->plan->key & KEY_RETURN ? draft->mode : code_mode_at(&draft->code, draft->pc));
}

/* The file's unwind tables, whatever their format. This always writes a row or a stop. */
void draft_from_tables(struct draft *draft);
/* The plan with KEY_BY_CODE. This too always writes a row or a stop. */
void draft_by_code(struct draft *draft);

/* These return false, and leave the draft as it was, if they have nothing to say. */
bool draft_from_signal_frame(struct draft *draft);
bool draft_from_entry_stub(struct draft *draft);
bool draft_from_goroutine_exit(struct draft *draft);
bool draft_from_code(struct draft *draft);
/* For a row that holds only in the function's body. */
bool draft_outside_body(struct draft *draft);
/* For a row that may be careless. It is replaced only if the code is sure to contradict it. */
bool draft_against_row(struct draft *draft);
/* For a row that rests on SP. Stops if the function has loaded another SP, and keeps no track of its own. */
bool draft_after_stack_switch(struct draft *draft);

/* Whether an instruction within the draft's row changes a register that the row takes to stay as it is. */
bool row_misses_change(const struct draft *draft);

/* These return false if they find no caller, and may then leave a reason in the walk. */
bool step_by_code(struct walk *walk, const struct frame_state *callee, struct frame_state *caller);
bool step_from_bad_call(struct walk *walk, const struct frame_state *callee, struct frame_state *caller);
bool step_by_frame_pointer(struct walk *walk, const struct frame_state *callee, struct frame_state *caller);
bool step_by_back_chain(struct walk *walk, const struct frame_state *callee, struct frame_state *caller);
bool step_through_generated_code(struct walk *walk, const struct frame_state *callee,
                                 struct frame_state *caller);
/* Finds no caller, but leaves UNWINDIFF_STOP_ROOT in the walk if the frame is a thread's first. */
bool step_from_thread_start(struct walk *walk, const struct frame_state *callee, struct frame_state *caller);

static inline const struct plan *plan_by_code(struct walk *walk, const struct frame_state *frame)
{
    return space_plan(walk->space, frame->pc, KEY_BY_CODE | frame_key(frame));
}

/* Whether a caller's pc is one that a call or a signal could have left. */
static inline bool frame_is_believable(const struct frame_state *caller)
{
    return caller->kind == UNWINDIFF_KIND_INTERRUPTED || caller->plan->is_plausible;
}

#endif
