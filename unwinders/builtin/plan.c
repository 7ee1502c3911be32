#include "unwinders/builtin/plan.h"

#include "unwinders/builtin/arbiter.h"
#include "unwinders/builtin/shortcut.h"

void draft_set_stop(struct draft *draft, enum unwindiff_stop stop, const char *detail)
{
    size_t size = strlen(detail) + 1;
    char *copy = size > 1 ? plan_cache_allocate(&draft->space->cache, size) : NULL;

    draft->plan->has_rules = false;
    draft->plan->stop = stop;
    draft->plan->detail = copy ? memcpy(copy, detail, size) : "";
}

/* Notes what the code before a return address says of it. */
static void describe_return_address(struct draft *draft)
{
    const struct code_pattern *calls = draft->space->frames->calls[draft->mode];
    const struct code_pattern *call = code_pattern_before(&draft->code, calls, draft->pc);
    struct plan *plan = draft->plan;
    struct instruction_effect effect;

    plan->is_trampoline = draft->trampoline || (plan->has_rules && draft->row.is_signal_frame && !call);
    plan->is_plausible = call || plan->is_trampoline || !calls || !draft->code.size;
    if (call && code_read_effect(&draft->code, draft->pc + draft->mode - call->size, &effect) &&
        effect.displacement && effect.flow == FLOW_CALL)
        plan->call_target =
            arch_word(draft->space->arch, draft->pc + draft->mode - call->size + effect.displacement);
}

static const struct plan *finish(struct draft *draft)
{
    static const struct plan out_of_memory = {
        .is_code = true, .stop = UNWINDIFF_STOP_OUT_OF_MEMORY, .detail = ""};
    struct unwindiff_space *space = draft->space;
    const struct row *row = &draft->row;
    uint64_t columns = draft->plan->has_rules ? row->columns : 0;
    struct plan *plan = plan_cache_allocate(&space->cache, sizeof *plan + __builtin_popcountll(columns) *
                                                                              sizeof(struct rule));

    if (!plan)
        return &out_of_memory;
    *plan = *draft->plan;
    if (plan->has_rules) {
        plan->cfa = row->cfa;
        plan->columns = columns;
        plan->return_column = row->return_column;
        plan->is_signal_frame = row->is_signal_frame;
        plan->is_return_signed = row->is_return_signed;
        plan->deepest_offset = row->deepest_offset;
        plan->bias = draft->mapping->bias;
        for (; columns; columns &= columns - 1)
            plan->rules[plan->rule_count++] = row->rules[__builtin_ctzll(columns)];
        plan->shortcut = shortcut_of(space, plan);
    } else if (plan->stop == UNWINDIFF_STOP_ROOT) {
        plan->shortcut.kind = SHORTCUT_ROOT;
    }
    plan_cache_add(&space->cache, draft->pc + draft->mode, plan);
    return plan;
}

static void extend_to_row(struct draft *draft)
{
    const struct mapping *mapping = draft->mapping;
    uint64_t start = draft->row.start + mapping->bias, end = draft->row.end + mapping->bias;

    draft->plan->start = start > mapping->start && start <= draft->pc ? start : mapping->start;
    draft->plan->size = (end < mapping->end && end > draft->pc ? end : mapping->end) - draft->plan->start;
}

static void look_at(struct draft *draft, uint64_t address)
{
    draft->address = address;
    draft->mapping = space_mapping_at(draft->space, address);
    draft->code = code_view_of(draft->space, draft->mapping);
}

const struct plan *plan_compile(struct unwindiff_space *space, uint64_t pc, unsigned key)
{
    static const struct plan not_code = {.stop = UNWINDIFF_STOP_NOT_CODE, .detail = ""};
    struct plan header = {.key = key, .is_code = true, .detail = ""};
    struct draft draft; /* its row is not zeroed */
    struct shape_match match;

    draft.space = space;
    draft.mode = arch_mode_of(space->arch, pc);
    draft.pc = pc -= draft.mode;
    draft.plan = &header;
    draft.coverage = TABLES_UNREAD;
    draft.is_for_whole_row = false;
    draft.row.is_signal_frame = false;
    look_at(&draft, pc);

    bool is_trampoline =
        key == KEY_RETURN && code_match_shape(&draft.code, pc, true, &match) && match.is_at_start;

    /* A call may be the last instruction of its function, so the row for a return address is the call's. */
    if ((key & KEY_RETURN) && !(is_trampoline && pc == draft.mapping->start))
        look_at(&draft, pc - 1);
    if (!draft.mapping)
        return &not_code;
    draft.trampoline = is_trampoline ? &match : NULL;
    if (key & KEY_BY_CODE)
        draft_by_code(&draft);
    else
        arbiter_choose_row(&draft);
    if (key == KEY_RETURN)
        describe_return_address(&draft);
    if (draft.is_for_whole_row)
        extend_to_row(&draft);
    return finish(&draft);
}

const struct rule *plan_rule(const struct plan *plan, unsigned column)
{
    if (!(plan->columns & column_bit(column)))
        return NULL;
    const struct rule *rule = plan->rules + plan->rule_count - 1;

    while (rule->column != column)
        rule--;
    return rule;
}
