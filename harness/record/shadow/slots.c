/*
 * Finds, by their values, the slots in which a function has saved its return address and its caller's
 * registers. A function that overwrites them, as an exception's unwinder does, no longer has that caller.
 */
#include "harness/record/shadow/internal.h"

/* A function saves registers at one end of its frame or the other, within this many bytes. */
#define SAVE_AREA_BYTES 256

static bool is_callers_register(const struct frame *frame, uint64_t value)
{
    for (uint64_t left = frame->registers.known; left; left &= left - 1)
        if (frame->registers.value[__builtin_ctzll(left)] == value)
            return true;
    return false;
}

static bool is_address(const struct shadow *shadow, uint64_t value, uint64_t pc)
{
    return plain_address(shadow, value) == pc;
}

/* Returns false if some of it could not be read. */
static bool search_area(struct shadow *shadow, uint64_t start, uint64_t end)
{
    struct activation *current = shadow->current;
    unsigned word_size = shadow->arch->word_size;
    uint8_t bytes[SAVE_AREA_BYTES];
    size_t size = read_memory(shadow, start, bytes, end - start);

    for (size_t offset = 0; offset + word_size <= size; offset += word_size) {
        struct saved_slot slot = {start + offset, arch_load_word(shadow->arch, bytes + offset),
                                  shadow->process->moment};

        if (is_address(shadow, slot.value, current->frame.pc) ||
            is_callers_register(&current->frame, slot.value))
            g_array_append_val(current->saved_slots, slot);
    }
    return size == end - start;
}

static bool is_in_a_register(const struct shadow *shadow, uint64_t pc)
{
    const struct registers *now = shadow->registers;

    for (uint64_t left = now->known; left; left &= left - 1)
        if (is_address(shadow, now->value[__builtin_ctzll(left)], pc))
            return true;
    return false;
}

/* Where a stale copy of the return address lies in the frame too, neither is known to be the slot. */
static void find_return_slot(struct shadow *shadow, uint64_t sp)
{
    struct activation *current = shadow->current;
    size_t count = 0;

    for (guint i = 0; i < current->saved_slots->len; i++) {
        const struct saved_slot *slot = &g_array_index(current->saved_slots, struct saved_slot, i);

        if (is_address(shadow, slot->value, current->frame.pc))
            current->note.return_slot = count++ ? 0 : slot->address;
    }
    /* The function seems to have given up its return address before it saved it. */
    if (count == 0 && current->frame.sp - sp <= 2 * SAVE_AREA_BYTES &&
        !is_in_a_register(shadow, current->frame.pc))
        current->note.doubt = DOUBT_LIKELY;
}

void shadow_search_slots(struct shadow *shadow, uint64_t sp)
{
    struct activation *current = shadow->current;
    uint64_t frame_end = current->frame.sp + shadow->arch->default_row.save_area;
    uint64_t end = current->searched_from < current->frame.sp ? current->searched_from : frame_end;

    if (!activation_was_called(current) || sp >= current->searched_from)
        return;
    if (!current->saved_slots)
        current->saved_slots = g_array_new(FALSE, FALSE, sizeof(struct saved_slot));
    for (guint i = current->saved_slots->len; i-- > 0;)
        if (g_array_index(current->saved_slots, struct saved_slot, i).address < end)
            g_array_remove_index_fast(current->saved_slots, i);

    /*
     * An engine that runs ahead has copied the two ends of the whole frame, and only at a call instruction.
     */
    uint64_t top = frame_end - end < SAVE_AREA_BYTES ? frame_end : end;
    uint64_t upper = top - MIN(top - sp, SAVE_AREA_BYTES);
    bool has_upper = search_area(shadow, upper, end);

    if (!search_area(shadow, sp, MIN(upper, sp + SAVE_AREA_BYTES)) || !has_upper)
        return;
    current->searched_from = sp;
    if (shadow->link && !current->note.return_slot)
        find_return_slot(shadow, sp);
}

/* The slots themselves are kept until the next search, since an epilogue comes before a switch. */
void shadow_drop_slots(struct shadow *shadow)
{
    struct activation *current = shadow->current;
    uint64_t sp = current_sp(shadow);

    if (!activation_was_called(current) || current->has_left_stack || sp <= current->searched_from)
        return;
    current->searched_from = MIN(sp, current->frame.sp);
    if (shadow->link && (current->note.return_slot < sp || sp >= current->frame.sp))
        current->note.return_slot = 0;
}

bool shadow_has_replaced_return_slot(const struct shadow *shadow)
{
    const struct activation *current = shadow->current;

    for (guint i = 0; current->saved_slots && i < current->saved_slots->len; i++) {
        const struct saved_slot *slot = &g_array_index(current->saved_slots, struct saved_slot, i);
        uint64_t value;

        if (is_address(shadow, slot->value, current->frame.pc) && read_word(shadow, slot->address, &value) &&
            is_address(shadow, value, current_pc(shadow)))
            return true;
    }
    return !shadow->link;
}

static bool holds_value_of_target(const struct shadow *shadow, const struct saved_slot *slot, uint64_t value)
{
    const struct frame *frame = &shadow->current->frame;

    for (uint64_t left = frame->registers.known; left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);

        if (frame->registers.value[number] == slot->value && shadow->registers->value[number] == value)
            return true;
    }
    return is_address(shadow, slot->value, frame->pc) && is_address(shadow, value, current_pc(shadow));
}

void shadow_report_overwritten_slots(struct shadow *shadow)
{
    struct activation *current = shadow->current;

    for (guint i = 0; current->saved_slots && i < current->saved_slots->len; i++) {
        const struct saved_slot *slot = &g_array_index(current->saved_slots, struct saved_slot, i);
        uint64_t value;

        if (read_word(shadow, slot->address, &value) && value != slot->value &&
            holds_value_of_target(shadow, slot, value))
            hindsight_add_overwritten(&shadow->process->hindsight, &current->note, slot);
    }
}
