#include "unwinders/builtin/plan.h"

#include "unwinders/builtin/arbiter.h"
#include "unwinders/builtin/shortcut.h"

void draft_set_stop(struct draft *draft, enum unwindiff_stop stop, const char *detail)
{
    size_t size = strlen(detail) + 1;
    char *copy = size > 1 ? arena_allocate(&draft->space->cache.arena, size) : NULL;

    draft->plan->has_rules = false;
    draft->plan->stop = stop;
    draft->plan->detail = copy ? memcpy(copy, detail, size) : "";
}

static bool follows_call(const struct draft *draft)
{
    return code_pattern_before(&draft->code, draft->space->frames->calls[draft->mode], draft->pc);
}

/* Notes what the code before a return address says of it. */
static void describe_return_address(struct draft *draft)
{
    struct plan *plan = draft->plan;
    bool is_after_call = follows_call(draft);

    plan->is_trampoline =
        draft->trampoline || (plan->has_rules && draft->row.is_signal_frame && !is_after_call);
    plan->is_plausible = is_after_call || plan->is_trampoline || !draft->space->frames->calls[draft->mode] ||
                         !draft->code.size;
}

static const struct plan *finish(struct draft *draft)
{
    static const struct plan out_of_memory = {
        .is_code = true, .stop = UNWINDIFF_STOP_OUT_OF_MEMORY, .detail = ""};
    struct unwindiff_space *space = draft->space;
    const struct row *row = &draft->row;
    uint64_t columns = draft->plan->has_rules ? row->columns : 0;
    struct plan *plan = arena_allocate(&space->cache.arena,
                                       sizeof *plan + __builtin_popcountll(columns) * sizeof(struct rule));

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
    if (!plan->size || plan->key == KEY_RETURN)
        plan_cache_add(&space->cache, draft->pc + draft->mode, plan->key, plan);
    if (plan->size)
        plan_cache_add_row(&space->cache, draft->address, plan);
    return plan;
}

static void extend_to_row(struct draft *draft)
{
    const struct mapping *mapping = draft->mapping;
    uint64_t start = draft->row.start + mapping->bias, end = draft->row.end + mapping->bias;

    draft->plan->is_plausible = true;
    draft->plan->start = start > mapping->start && start <= draft->address ? start : mapping->start;
    draft->plan->size =
        (end < mapping->end && end > draft->address ? end : mapping->end) - draft->plan->start;
}

static void look_at(struct draft *draft, uint64_t address)
{
    draft->address = address;
    if (draft->mapping && address >= draft->mapping->start)
        return;
    draft->mapping = space_mapping_at(draft->space, address);
    draft->code = code_view_of(draft->space, draft->mapping);
}

static bool leads_to_trampoline(const struct draft *draft, struct shape_match *match)
{
    return draft->plan->key == KEY_RETURN && code_starts_trampoline(&draft->code, draft->pc, match);
}

/* The plan of a return address's row, if another address has brought it into the cache. */
static const struct plan *find_shared_plan(const struct draft *draft)
{
    struct plan_cache *cache = &draft->space->cache;
    struct shape_match match;

    /* The code is in no cache, and can be on its way while the tables are read. */
    code_prefetch(&draft->code, draft->address);

    const struct plan *plan = plan_cache_find_row(cache, draft->address, KEY_RETURN);

    if (!plan || !follows_call(draft) || leads_to_trampoline(draft, &match))
        return NULL;
    plan_cache_add(cache, draft->pc + draft->mode, KEY_RETURN, plan);
    return plan;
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
    draft.mapping = NULL;
    draft.coverage = TABLES_UNREAD;
    draft.is_for_whole_row = draft.may_be_careless = false;
    draft.row.is_signal_frame = false;
    look_at(&draft, pc);

    /* A call may be the last instruction of its function, so the row for a return address is the call's. */
    if ((key & KEY_RETURN) &&
        !(draft.mapping && pc == draft.mapping->start && leads_to_trampoline(&draft, &match)))
        look_at(&draft, pc - 1);
    if (!draft.mapping)
        return &not_code;
    draft.trampoline = NULL;
    if (key & KEY_BY_CODE) {
        draft_by_code(&draft);
    } else {
        const struct plan *shared = key == KEY_RETURN ? find_shared_plan(&draft) : NULL;

        if (shared)
            return shared;
        draft_from_tables(&draft);
        draft.trampoline = leads_to_trampoline(&draft, &match) ? &match : NULL;
        arbiter_choose_row(&draft);
    }
    if (key == KEY_RETURN)
        describe_return_address(&draft);
    if (draft.is_for_whole_row && (key == KEY_INTERRUPTED || header.is_plausible))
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
