/* What is known of the registers and the stack before an instruction, on every path that leads to it. */
#ifndef UNWINDIFF_HARNESS_AUDIT_STATE_H
#define UNWINDIFF_HARNESS_AUDIT_STATE_H

#include "harness/audit/term.h"

#define MAX_STATE_SLOTS 48

/* A word on the stack that holds something of interest. */
struct stack_slot {
    struct term address, content;
};

struct comparison {
    uint8_t left, right; /* `left` is NO_REGISTER if there is none; `right` is if it is with `number` */
    int64_t number;
};

struct state {
    /*
     * The caller's values, as a set of registers, that may yet come back from where the audit cannot see:
     * they were copied to a place that it does not track, or went into a computation that it cannot undo.
     */
    uint64_t copied, mixed;
    uint64_t moved; /* those that have ever been anywhere but in their own registers */
    struct comparison comparison;
    bool may_be_new_thread;
    bool is_speculative; /* every path here has an edge that the rows speak against */
    uint8_t slot_count;
    struct term registers[TEMPORARY + 1];
    struct stack_slot slots[MAX_STATE_SLOTS]; /* a stored state has only those in use */
};

static inline size_t state_size(const struct state *state)
{
    return offsetof(struct state, slots) + state->slot_count * sizeof(struct stack_slot);
}

static inline void state_copy(struct state *into, const struct state *from)
{
    memcpy(into, from, state_size(from));
}

static inline struct term true_cfa(const struct binary *binary)
{
    return term_plus(binary, entry_term(arch_sp(binary->arch)), binary->arch->default_row.cfa_from_sp);
}

/* Whether a term is a register's value in the caller, signed or not. */
static inline bool is_callers(struct term term, unsigned number)
{
    term.is_signed = false;
    return terms_are_equal(term, entry_term(number));
}

/* At a function's entry. `link` holds the return address. `pushed` bytes lie on the stack already, topped by
 * it. */
void state_start(const struct binary *binary, struct state *state, unsigned link, int64_t pushed);
/* Returns whether `into` has changed. With `is_loop`, SP may differ because each turn moves it. */
bool state_join(const struct binary *binary, struct state *into, const struct state *from, uint64_t address,
                bool is_loop);

/* The effects of the instruction at `address`, without its transfer of control. */
void state_execute(const struct binary *binary, struct state *state, const struct meaning *meaning,
                   uint64_t address);
void state_push(const struct binary *binary, struct state *state, struct term term);
/* What any callee may do, as seen while it runs and when it is back. */
void state_call(const struct binary *binary, struct state *state, uint64_t address);
/* Takes up what a branch's condition shows. Returns false if that cannot hold. */
bool state_assume(const struct binary *binary, struct state *state, enum condition condition);

struct term state_load(const struct binary *binary, const struct state *state, struct term address,
                       unsigned size, bool is_signed, uint32_t name);
/* Whether any register or slot holds the caller's value of a register. */
bool state_holds(const struct state *state, unsigned number);

#endif
