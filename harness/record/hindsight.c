#include "harness/record/hindsight.h"

struct moments {
    uint64_t first, end;
};

void hindsight_init(struct hindsight *hindsight)
{
    hindsight->changed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    hindsight->confirmed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    hindsight->switches = g_array_new(FALSE, FALSE, sizeof(struct moments));
}

void hindsight_deinit(struct hindsight *hindsight)
{
    g_hash_table_unref(hindsight->changed);
    g_hash_table_unref(hindsight->confirmed);
    g_array_unref(hindsight->switches);
}

void hindsight_add_return(struct hindsight *hindsight, const struct frame *frame,
                          const struct frame_note *note, const struct registers *registers)
{
    uint64_t changed = 0;

    if (note->is_presumed)
        g_hash_table_add(hindsight->confirmed, g_memdup2(&frame->pc, sizeof frame->pc));
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        if (registers_has(&frame->registers, number) &&
            frame->registers.value[number] != registers->value[number])
            changed |= register_bit(number);
    if (!changed || !note->callee)
        return;

    uint64_t *known = g_hash_table_lookup(hindsight->changed, &note->callee);

    if (known)
        *known |= changed;
    else
        g_hash_table_insert(hindsight->changed, g_memdup2(&note->callee, sizeof note->callee),
                            g_memdup2(&changed, sizeof changed));
}

void hindsight_add_switch(struct hindsight *hindsight, uint64_t first, uint64_t end)
{
    GArray *switches = hindsight->switches;

    if (first >= end)
        return;
    while (switches->len > 0 && g_array_index(switches, struct moments, switches->len - 1).end >= first) {
        first = MIN(first, g_array_index(switches, struct moments, switches->len - 1).first);
        g_array_set_size(switches, switches->len - 1);
    }
    g_array_append_vals(switches, &(struct moments){first, end}, 1);
}

static int compare_moment(const void *key, const void *element)
{
    const uint64_t *moment = key;
    const struct moments *range = element;

    return *moment < range->first ? -1 : *moment >= range->end;
}

void hindsight_apply(const struct hindsight *hindsight, struct noted_stack *noted)
{
    struct stack *stack = &noted->stack;

    if (hindsight->switches->len > 0 &&
        bsearch(&noted->moment, hindsight->switches->data, hindsight->switches->len, sizeof(struct moments),
                compare_moment)) {
        stack_reset(stack, STACK_UNKNOWN);
        stack_stop(stack, "unknown", "the program is in the middle of a context switch");
    }
    for (size_t i = 1; i < stack->count; i++) {
        const uint64_t *changed = g_hash_table_lookup(hindsight->changed, &noted->notes[i].callee);

        if (changed)
            stack->frames[i].registers.known &= ~*changed;
        if (noted->notes[i].is_presumed &&
            !g_hash_table_contains(hindsight->confirmed, &stack->frames[i].pc)) {
            stack->count = i;
            stack_stop(stack, STOP_UNKNOWN_CALLER, NULL);
        }
    }
    if (stack->count == 1 && !stack_reached_root(stack)) {
        stack_reset(stack, STACK_UNKNOWN);
        stack_stop(stack, "unknown", "execution did not show this function's caller");
    }
}
