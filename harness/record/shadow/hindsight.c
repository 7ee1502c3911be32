#include "harness/record/shadow/hindsight.h"

struct moments {
    uint64_t first, end;
};

void hindsight_init(struct hindsight *hindsight)
{
    hindsight->fates = g_byte_array_set_size(g_byte_array_new(), 1);
    hindsight->overwritten = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    hindsight->changed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    hindsight->confirmed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

void hindsight_deinit(struct hindsight *hindsight)
{
    g_hash_table_unref(hindsight->changed);
    g_hash_table_unref(hindsight->confirmed);
    g_byte_array_unref(hindsight->fates);
    g_hash_table_unref(hindsight->overwritten);
}

void hindsight_keep_call(struct hindsight *hindsight, struct frame_note *note)
{
    if (note->serial)
        return;
    note->serial = hindsight->fates->len;
    g_byte_array_append(hindsight->fates, &(uint8_t){note->fate}, 1);
}

static void set_fate(struct hindsight *hindsight, struct frame_note *note, enum fate fate)
{
    hindsight->fates->data[note->serial] = note->fate = fate;
}

void hindsight_add_diversion(struct hindsight *hindsight, struct frame_note *note, bool is_by_slot)
{
    set_fate(hindsight, note, is_by_slot ? FATE_DIVERTED_BY_SLOT : FATE_DIVERTED);
}

void hindsight_add_overwritten(struct hindsight *hindsight, struct frame_note *note,
                               const struct saved_slot *slot)
{
    hindsight_keep_call(hindsight, note);

    GArray *slots = g_hash_table_lookup(hindsight->overwritten, GSIZE_TO_POINTER(note->serial));

    if (!slots) {
        slots = g_array_new(FALSE, FALSE, sizeof *slot);
        g_hash_table_insert(hindsight->overwritten, GSIZE_TO_POINTER(note->serial), slots);
    }
    g_array_append_vals(slots, slot, 1);
}

void hindsight_add_return(struct hindsight *hindsight, const struct frame *frame, struct frame_note *note,
                          const struct registers *registers, bool is_exact)
{
    uint64_t changed = 0;

    set_fate(hindsight, note, is_exact ? FATE_RETURNED : FATE_RETURNED_WITH_OTHER_SP);
    if (note->is_presumed)
        g_hash_table_add(hindsight->confirmed, g_memdup2(&frame->pc, sizeof frame->pc));
    for (uint64_t left = frame->registers.known; left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);

        if (frame->registers.value[number] != registers->value[number])
            changed |= register_bit(number);
    }
    if (!changed || !note->callee)
        return;

    uint64_t *known = g_hash_table_lookup(hindsight->changed, &note->callee);

    if (known)
        *known |= changed;
    else
        g_hash_table_insert(hindsight->changed, g_memdup2(&note->callee, sizeof note->callee),
                            g_memdup2(&changed, sizeof changed));
}

GArray *moments_create(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct moments));
}

void moments_add(GArray *set, uint64_t first, uint64_t end)
{
    if (first >= end)
        return;
    while (set->len > 0 && g_array_index(set, struct moments, set->len - 1).end >= first) {
        first = MIN(first, g_array_index(set, struct moments, set->len - 1).first);
        g_array_set_size(set, set->len - 1);
    }
    g_array_append_vals(set, &(struct moments){first, end}, 1);
}

static int compare_moment(const void *key, const void *element)
{
    const uint64_t *moment = key;
    const struct moments *range = element;

    return *moment < range->first ? -1 : *moment >= range->end;
}

bool moments_contain(const GArray *set, uint64_t moment)
{
    return set->len > 0 && bsearch(&moment, set->data, set->len, sizeof(struct moments), compare_moment);
}

/* One sample while it is settled. */
struct settling {
    const struct hindsight *hindsight;
    const struct arch *arch;
    struct snapshot memory;
    uint64_t pauth_mask;
    uint64_t moment;
};

static bool read_sampled_word(const struct settling *settling, uint64_t address, uint64_t *word)
{
    *word = 0;
    return address && snapshot_read_word(&settling->memory, settling->arch, address, word);
}

static bool has_overwritten_slots(const struct settling *settling, const struct frame_note *note)
{
    const GArray *slots =
        g_hash_table_lookup(settling->hindsight->overwritten, GSIZE_TO_POINTER(note->serial));

    for (guint i = 0; slots && i < slots->len; i++) {
        const struct saved_slot *slot = &g_array_index(slots, struct saved_slot, i);
        uint64_t word;

        if (settling->moment >= slot->since &&
            (!read_sampled_word(settling, slot->address, &word) || word != slot->value))
            return true;
    }
    return false;
}

/* With a frame of its own, a function may have another return address there than in the link register. */
static bool link_holds(const struct settling *settling, const struct frame *callee, const struct frame *frame)
{
    const struct arch_register *link = arch_register_by_role(settling->arch, ROLE_LINK);

    return link && callee->sp == frame->sp && registers_has(&callee->registers, link->number) &&
           arch_plain_address(settling->arch, callee->registers.value[link->number], settling->pauth_mask) ==
               frame->pc;
}

/* Whether a frame that its callee did not return to was still the callee's way out at this moment. */
static bool stands_without_return(const struct settling *settling, const struct frame *callee,
                                  const struct frame *frame, const struct frame_note *note)
{
    enum fate fate = settling->hindsight->fates->data[note->serial];
    uint64_t word;

    if (note->doubt != DOUBT_NONE || has_overwritten_slots(settling, note))
        return false;
    if (fate != FATE_DIVERTED && read_sampled_word(settling, note->return_slot, &word))
        return arch_plain_address(settling->arch, word, settling->pauth_mask) == frame->pc;
    return fate == FATE_OPEN || link_holds(settling, callee, frame);
}

static void settle_frames(const struct settling *settling, struct noted_stack *noted)
{
    const struct hindsight *hindsight = settling->hindsight;
    struct stack *stack = &noted->stack;
    size_t kept = 1;

    for (size_t i = 1; i < stack->count; i++) {
        const struct frame_note *note = &noted->notes[i];
        struct frame *frame = &stack->frames[i];
        const uint64_t *changed = g_hash_table_lookup(hindsight->changed, &note->callee);
        enum fate fate = hindsight->fates->data[note->serial];
        bool has_returned = fate == FATE_RETURNED || fate == FATE_RETURNED_WITH_OTHER_SP;

        if (!has_returned && note->doubt == DOUBT_POSSIBLE)
            continue;
        if ((note->is_presumed && !g_hash_table_contains(hindsight->confirmed, &frame->pc)) ||
            (!has_returned && !stands_without_return(settling, &stack->frames[kept - 1], frame, note))) {
            stack_stop(stack, STOP_UNKNOWN_CALLER, NULL);
            break;
        }
        if (changed)
            frame->registers.known &= ~*changed;
        if (fate == FATE_RETURNED_WITH_OTHER_SP) {
            frame->has_sp = false;
            frame->sp = 0;
        }
        if (kept++ < i)
            stack->frames[kept - 1] = *frame;
        if (note->is_last) {
            stack_stop(stack, STOP_UNKNOWN_CALLER, NULL);
            break;
        }
    }
    stack->count = kept;
}

void hindsight_apply(const struct hindsight *hindsight, const struct arch *arch,
                     const struct snapshot *snapshot, struct noted_stack *noted)
{
    struct settling settling = {hindsight, arch, *snapshot, .moment = noted->moment};
    struct stack *stack = &noted->stack;

    snapshot_add_withheld(&settling.memory);
    snapshot_extra(snapshot, EXTRA_PAUTH_MASK, &settling.pauth_mask);
    settle_frames(&settling, noted);
    if (stack->count == 1 && !stack_reached_root(stack)) {
        stack_reset(stack, STACK_UNKNOWN);
        stack_stop(stack, "unknown", "execution did not show this function's caller");
    }
}
