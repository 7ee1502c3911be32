#include "harness/check/judge/circumstances.h"

#include "harness/check/judge/place.h"
#include "harness/tables/fde.h"

#define RECENT_PCS 4093

struct pc_history {
    GHashTable *exact, *returned_to; /* sets of pcs */
    uint64_t recent[RECENT_PCS]; /* some of `returned_to`, since most callers were in the last stack too */
};

struct pc_history *pc_history_create(void)
{
    struct pc_history *pc_history = g_new0(struct pc_history, 1);

    pc_history->exact = g_hash_table_new(NULL, NULL);
    pc_history->returned_to = g_hash_table_new(NULL, NULL);
    return pc_history;
}

void pc_history_destroy(struct pc_history *pc_history)
{
    g_hash_table_unref(pc_history->exact);
    g_hash_table_unref(pc_history->returned_to);
    g_free(pc_history);
}

void pc_history_add(struct pc_history *pc_history, const struct stack *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        uint64_t *recent = &pc_history->recent[frame->pc % RECENT_PCS];

        if (frame->kind == FRAME_INTERRUPTED) {
            g_hash_table_add(pc_history->exact, GSIZE_TO_POINTER(frame->pc));
        } else if (*recent != frame->pc || !frame->pc) {
            g_hash_table_add(pc_history->returned_to, GSIZE_TO_POINTER(frame->pc));
            *recent = frame->pc;
        }
    }
}

static bool was_met_both_ways(const struct pc_history *pc_history, uint64_t pc)
{
    return pc_history && g_hash_table_contains(pc_history->exact, GSIZE_TO_POINTER(pc)) &&
           g_hash_table_contains(pc_history->returned_to, GSIZE_TO_POINTER(pc));
}

static const struct row *row_at(const struct walk_setting *setting, uint64_t address)
{
    const struct sample *sample = setting->sample;

    return rows_find(setting->rows, setting->tables, sample->arch, address_space_find(sample->space, address),
                     address);
}

static bool is_in_signing_function(const struct sample *sample, uint64_t address)
{
    const struct module *module = address_space_find(sample->space, address);
    struct fde fde;

    return sample->arch->signs_return_addresses && fde_find(module, address, &fde) &&
           fde_signs_return_address(module, &fde);
}

static unsigned circumstances_of_frame(const struct walk_setting *setting, const struct frame *frame)
{
    uint64_t address = frame_lookup_address(frame);
    unsigned found = 0;

    if (!rows_are_equal(row_at(setting, frame->pc - 1), row_at(setting, frame->pc))) {
        found |= CIRCUMSTANCE_BIT(CIRCUMSTANCE_ROW_BOUNDARY);
        if (was_met_both_ways(setting->pc_history, frame->pc))
            found |= CIRCUMSTANCE_BIT(CIRCUMSTANCE_MET_BOTH_WAYS);
    }

    const struct row *row = row_at(setting, address);

    if (!row)
        found |= CIRCUMSTANCE_BIT(CIRCUMSTANCE_UNCOVERED_FRAME);
    else if (row->is_from_debug_frame)
        found |= CIRCUMSTANCE_BIT(CIRCUMSTANCE_DEBUG_FRAME);
    else if (row->kind == TABLES_DWARF && is_in_signing_function(setting->sample, address))
        found |= CIRCUMSTANCE_BIT(CIRCUMSTANCE_SIGNING);
    return found;
}

unsigned circumstances_of(const struct walk_setting *setting, const struct verdict *verdict)
{
    const struct stack *reference = setting->reference, *answer = setting->answer;
    /* Nobody knows how far an unwinder had come when it crashed or hung. */
    size_t last = outcome_is_fatal(verdict->outcome) ? SIZE_MAX : verdict->frame;
    unsigned found = 0;

    /* A crash is a failure even where the true stack is not known. */
    if (!reference->count) {
        struct frame sampled = blamed_frame(setting, verdict);

        return circumstances_of_frame(setting, &sampled);
    }
    for (size_t i = 0; i <= last && i < reference->count; i++)
        found |= circumstances_of_frame(setting, &reference->frames[i]);
    if (answer && last < MIN(answer->count, reference->count) &&
        answer->frames[last].pc + 1 == reference->frames[last].pc)
        found |= CIRCUMSTANCE_BIT(CIRCUMSTANCE_MINUS_ONE);
    return found;
}
