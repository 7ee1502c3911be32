/* The words on the stack that a state keeps track of, and the caller's values that get out of its sight. */
#ifndef UNWINDIFF_HARNESS_AUDIT_SLOTS_H
#define UNWINDIFF_HARNESS_AUDIT_SLOTS_H

#include "harness/audit/state.h"

/* The register whose value in the caller a term is made of, as a set. Only millicode has such a term for the
 * link register. */
static inline uint64_t tracked_in(const struct binary *binary, struct term term)
{
    uint64_t tracked = binary->preserved | register_bit(binary->link) | register_bit(arch_pc(binary->arch)) |
                       register_bit(arch_sp(binary->arch));

    return term.kind == TERM_ENTRY ? tracked & register_bit(term.name) : 0;
}

static inline bool is_saved_value(const struct binary *binary, struct term term)
{
    return tracked_in(binary, term) && !term_is_in_frame(binary, term);
}

static inline void note_copy(const struct binary *binary, struct state *state, struct term term)
{
    state->copied |= term.is_doubtful ? UINT64_MAX : tracked_in(binary, term);
    state->moved |= tracked_in(binary, term);
}

/* `is_by_pointer` says that the address is not counted from SP. */
void slots_store(const struct binary *binary, struct state *state, struct term address, unsigned size,
                 struct term content, bool is_by_pointer);
/* Drops those that a callee may change. */
void slots_forget(const struct binary *binary, struct state *state);
/* Keeps those that both states have. Returns whether any is dropped. */
bool slots_join(const struct binary *binary, struct state *into, const struct state *from, bool is_doubtful);

#endif
