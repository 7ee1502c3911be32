#include "harness/audit/slots.h"

/* The other slots are kept for the caller's values. */
#define MAX_LESSER_SLOTS 30

bool state_holds(const struct state *state, unsigned number)
{
    for (size_t i = 0; i < state->slot_count; i++)
        if (is_callers(state->slots[i].content, number))
            return true;
    for (size_t i = 0; i < TEMPORARY; i++)
        if (is_callers(state->registers[i], number))
            return true;
    return false;
}

static void remove_slot(struct state *state, size_t index)
{
    state->slots[index] = state->slots[--state->slot_count];
}

/*
 * A correct function does not overwrite its only copy of a value that it needs, nor any copy through a
 * pointer to its data. So the path may be one that no run takes. Such a slot is left doubtful, and this
 * returns false.
 */
static bool clear_slots(const struct binary *binary, struct state *state, struct term address, unsigned size,
                        struct term content, bool is_by_pointer)
{
    unsigned word_size = binary->arch->word_size;
    bool is_clear = true;

    for (size_t i = state->slot_count; i-- > 0;) {
        struct stack_slot slot = state->slots[i];

        if ((uint64_t)slot.address.offset - address.offset + word_size - 1 >= size + word_size - 1 ||
            !terms_share_base(slot.address, address))
            continue;
        remove_slot(state, i);
        if (!is_saved_value(binary, slot.content) || terms_are_equal(slot.content, content) ||
            (!is_by_pointer && state_holds(state, slot.content.name)))
            continue;
        note_copy(binary, state, slot.content);
        state->slots[state->slot_count++] =
            (struct stack_slot){slot.address, doubtful_term(slot.content.name)};
        is_clear = false;
    }
    return is_clear;
}

void slots_store(const struct binary *binary, struct state *state, struct term address, unsigned size,
                 struct term content, bool is_by_pointer)
{
    unsigned word_size = binary->arch->word_size;

    if (!term_is_on_stack(binary, address) &&
        !terms_share_base(address, state->registers[arch_sp(binary->arch)])) {
        note_copy(binary, state, content);
        return;
    }
    if (!clear_slots(binary, state, address, size, content, is_by_pointer)) {
        note_copy(binary, state, content);
        return;
    }
    state->moved |= tracked_in(binary, content);
    if (!tracked_in(binary, content) && !content.is_stack && !content.is_doubtful &&
        !term_is_address(binary, content))
        return;
    if (size == word_size &&
        state->slot_count < (is_saved_value(binary, content) ? MAX_STATE_SLOTS : MAX_LESSER_SLOTS))
        state->slots[state->slot_count++] = (struct stack_slot){address, content};
    else
        note_copy(binary, state, content);
}

static const struct stack_slot *slot_at(const struct state *state, struct term address)
{
    for (const struct stack_slot *slot = state->slots; slot < state->slots + state->slot_count; slot++)
        if (terms_are_equal(slot->address, address))
            return slot;
    return NULL;
}

struct term state_load(const struct binary *binary, const struct state *state, struct term address,
                       unsigned size, bool is_signed, uint32_t name)
{
    const struct stack_slot *slot = size == binary->arch->word_size ? slot_at(state, address) : NULL;

    if (slot)
        return slot->content;

    struct term loaded = term_element(binary, address, size, is_signed, name);
    bool may_be_frame =
        address.is_stack || (address.is_loaded && state->copied & register_bit(arch_sp(binary->arch)));

    loaded.is_doubtful = size == binary->arch->word_size && loaded.kind == TERM_COMPUTED &&
                         (loaded.is_doubtful || may_be_frame);
    return loaded;
}

/*
 * A callee overwrites what is below SP, and may change a local variable. That matters if it points at
 * another, as a small vector's does. A saved SP differs from those in that it points at the saved registers,
 * or above them.
 */
void slots_forget(const struct binary *binary, struct state *state)
{
    struct term sp = state->registers[arch_sp(binary->arch)];
    int64_t lowest_saved = 0;

    for (const struct stack_slot *slot = state->slots; slot < state->slots + state->slot_count; slot++)
        if (is_saved_value(binary, slot->content) && term_is_in_frame(binary, slot->address))
            lowest_saved = MIN(lowest_saved, slot->address.offset);
    for (size_t i = state->slot_count; i-- > 0;) {
        struct stack_slot slot = state->slots[i];

        if (slot.address.offset < sp.offset && terms_share_base(slot.address, sp)) {
            remove_slot(state, i);
        } else if (term_is_in_frame(binary, slot.content) && slot.content.offset < lowest_saved) {
            note_copy(binary, state, slot.content);
            remove_slot(state, i);
        }
    }
}

bool slots_join(const struct binary *binary, struct state *into, const struct state *from, bool is_doubtful)
{
    uint64_t lost = 0;
    size_t count = into->slot_count;

    for (size_t i = count; i-- > 0;) {
        const struct stack_slot *slot = &into->slots[i];
        const struct stack_slot *other =
            i < from->slot_count && terms_are_equal(from->slots[i].address, slot->address)
                ? &from->slots[i]
                : slot_at(from, slot->address);

        if (!other || !terms_are_equal(other->content, slot->content))
            remove_slot(into, i);
    }
    if (into->slot_count == count && from->slot_count == count)
        return false;
    /* What is no longer in sight lies in a slot on some path, from which the code may load it. */
    for (uint64_t left = binary->preserved | register_bit(arch_pc(binary->arch)); left; left &= left - 1)
        if (!(into->copied & left & -left) && !state_holds(into, __builtin_ctzll(left)))
            lost |= left & -left;
    for (size_t i = 0; i < from->slot_count; i++)
        if (!is_saved_value(binary, from->slots[i].content) && !slot_at(into, from->slots[i].address))
            note_copy(binary, into, from->slots[i].content);
    into->copied |= is_doubtful ? UINT64_MAX : lost;
    return into->slot_count != count;
}
