/*
 * Go's runtime copies a suspended goroutine's stack to a larger or a smaller one, and resumes it there. That
 * shows as a jump to the return address of a live call, but with another SP. It is believed only if each
 * return address of that context lies in its slot at the same distance.
 */
#include "harness/record/shadow/internal.h"

static bool holds(const struct shadow *shadow, uint64_t address, uint64_t pc)
{
    uint64_t word;

    return read_word(shadow, address, &word) && plain_address(shadow, word) == pc;
}

static bool has_moved_return_address(const struct shadow *shadow, const struct activation *activation,
                                     uint64_t distance)
{
    const GArray *slots = activation->saved_slots;

    if (activation->note.return_slot)
        return holds(shadow, activation->note.return_slot + distance, activation->frame.pc);
    for (guint i = 0; slots && i < slots->len; i++)
        if (holds(shadow, g_array_index(slots, struct saved_slot, i).address + distance,
                  activation->frame.pc))
            return true;
    return false;
}

static bool has_moved_by(const struct shadow *shadow, const struct activation *innermost, uint64_t distance)
{
    for (const struct activation *each = innermost; each->caller; each = each->caller) {
        bool is_in_link =
            shadow->link && each == innermost && shadow_return_address_at_entry(shadow) == each->frame.pc;

        if (each->has_returned || !activation_was_called(each) ||
            !(is_in_link || has_moved_return_address(shadow, each, distance)))
            return false;
    }
    return innermost->caller;
}

static void move(struct shadow *shadow, struct activation *activation, uint64_t distance)
{
    activation->frame.sp += distance;
    activation->searched_from += distance;
    activation->home_sp += distance;
    if (activation->note.return_slot)
        activation->note.return_slot += distance;
    for (guint i = 0; activation->saved_slots && i < activation->saved_slots->len; i++)
        g_array_index(activation->saved_slots, struct saved_slot, i).address += distance;
    /* The runtime has changed the saved values that point into the stack. */
    activation->frame.registers.known = 0;
    g_clear_slist(&activation->possible_calls, g_free);
    resume_points_move(shadow->resume_points, activation, distance);
}

struct activation *shadow_follow_moved_stack(struct shadow *shadow)
{
    struct activation *found = NULL;
    uint64_t distance = 0;
    GHashTableIter points;
    gpointer key, owner;

    for (g_hash_table_iter_init(&points, shadow->resume_points);
         g_hash_table_iter_next(&points, &key, &owner);) {
        const struct resume_point *point = key;

        /*
         * Contexts with the same return addresses are alike, but the one that asked for more stack is meant.
         */
        if (point->pc == current_pc(shadow) && (!found || activation_descends_from(shadow->current, owner)) &&
            has_moved_by(shadow, owner, current_sp(shadow) - point->sp)) {
            found = owner;
            distance = current_sp(shadow) - point->sp;
        }
    }
    if (!found)
        return NULL;
    /* Its resume points may have held the only reference to it. */
    shadow_make_current(shadow, found);
    for (struct activation *each = found; each; each = each->caller)
        move(shadow, each, distance);
    return found;
}
