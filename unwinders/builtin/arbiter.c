#include "unwinders/builtin/arbiter.h"

/* How far before a pc the instructions that set up a frame pointer are looked for. */
#define PROLOGUE_REACH 4096
#define GO_SWITCH_REACH 256

#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define STOP_BIT(name) (1u << UNWINDIFF_STOP_##name)

static bool may_ask(const struct unwindiff_space *space, enum row_source source)
{
    return space->sources & source;
}

/* Without a rule for SP the CFA gives the caller's SP, above which a callee has only its save area. */
static bool saves_return_in_caller(const struct draft *draft)
{
    const struct default_row *defaults = &draft->space->arch->default_row;
    const struct row *row = &draft->row;
    const struct rule *rule = &row->rules[row->return_column];

    return (row->columns & column_bit(row->return_column)) && rule->kind == RULE_OFFSET &&
           rule->offset >= defaults->sp_from_cfa + defaults->save_area &&
           !(row->columns & column_bit(draft->space->roles.sp)) && !row->is_signal_frame;
}

/* A return address that is still needed cannot lie where a callee or a signal would overwrite it. */
static bool saves_return_below_sp(const struct draft *draft)
{
    const struct unwindiff_space *space = draft->space;
    const struct row *row = &draft->row;
    const struct rule *rule = &row->rules[row->return_column];

    if (draft->plan->key == KEY_INTERRUPTED && (space->arch->red_zone || space->roles.link != NO_REGISTER))
        return false;
    return (row->columns & column_bit(row->return_column)) && rule->kind == RULE_OFFSET &&
           row->cfa.kind == RULE_REGISTER && row->cfa.base == space->roles.sp &&
           (int64_t)((uint64_t)row->cfa.offset + rule->offset) < 0;
}

static bool is_impossible(const struct draft *draft)
{
    return draft->plan->has_rules && (saves_return_in_caller(draft) || saves_return_below_sp(draft));
}

/* Where the CFA rests on SP, the row alone shows which slots lie below SP. Returns their columns. */
static uint64_t slots_below_sp(const struct draft *draft)
{
    const struct row *row = &draft->row;
    uint64_t columns = 0;

    if (row->cfa.kind != RULE_REGISTER || row->cfa.base != draft->space->roles.sp || row->cfa.offset < 0)
        return 0;
    for (uint64_t left = row->columns; left; left &= left - 1) {
        const struct rule *rule = &row->rules[__builtin_ctzll(left)];

        if (rule->kind == RULE_OFFSET && rule->offset < -row->cfa.offset)
            columns |= column_bit(rule->column);
    }
    return columns;
}

static bool has_ordinary_row_at_exact_pc(const struct draft *draft)
{
    return draft->plan->key == KEY_INTERRUPTED && draft->plan->has_rules && !draft->row.is_signal_frame;
}

enum restoration arbiter_find_restoration(struct unwindiff_space *space, uint64_t pc, const struct rule *rule,
                                          int64_t deepest_offset)
{
    if (!may_ask(space, FROM_CODE) || !(preserved_registers(&space->roles) & register_bit(rule->column)))
        return NOT_RESTORED;

    const struct plan *rest = space_plan(space, pc, KEY_BY_CODE | KEY_INTERRUPTED);

    if (rest->has_rules && (rest->columns & column_bit(rule->column)))
        return NOT_RESTORED;
    if (rest->has_return || !space->arch->red_zone)
        return RESTORED;
    return rule->kind == RULE_OFFSET && rule->offset >= -deepest_offset ? LIKELY_RESTORED : NOT_RESTORED;
}

static bool drop_popped_rules(struct draft *draft)
{
    struct row *row = &draft->row;

    for (uint64_t left = slots_below_sp(draft); left; left &= left - 1) {
        const struct rule *rule = &row->rules[__builtin_ctzll(left)];

        if (arbiter_find_restoration(draft->space, draft->pc, rule, row->deepest_offset) == RESTORED) {
            row->columns &= ~column_bit(rule->column);
            draft->plan->method = UNWINDIFF_METHOD_EPILOGUE;
        }
    }
    return draft->plan->method == UNWINDIFF_METHOD_EPILOGUE;
}

static bool is_out_of_the_ordinary(const struct draft *draft)
{
    return !draft->is_for_whole_row;
}

static bool may_be_entry_stub(const struct draft *draft)
{
    return draft->coverage == TABLES_LACK_FUNCTION ||
           (draft->coverage == TABLES_HAVE_FUNCTION &&
            draft->function_start ==
                arch_plain_address(draft->space->arch, draft->mapping->file->image.entry, 0));
}

static bool returns_to_second_byte(const struct draft *draft)
{
    return draft->plan->key == KEY_RETURN && draft->coverage == TABLES_HAVE_FUNCTION &&
           draft->address == draft->function_start + draft->mapping->bias;
}

/* On s390x, clang lowers SP in a leaf without a rule for it, and leaves the CFA as it is in the epilogue. */
static bool moves_sp_without_rule(const struct draft *draft)
{
    const struct default_row *defaults = &draft->space->arch->default_row;

    return defaults->sp_needs_rule && !(draft->row.columns & column_bit(draft->space->roles.sp)) &&
           draft->row.cfa.offset != defaults->cfa_from_sp;
}

static bool holds_only_in_body(const struct draft *draft)
{
    return draft->plan->method == UNWINDIFF_METHOD_EHABI || moves_sp_without_rule(draft);
}

static bool may_be_outside_body(const struct draft *draft)
{
    return has_ordinary_row_at_exact_pc(draft) && holds_only_in_body(draft);
}

/* CFI that describes the body is right at a call. */
static bool is_careless(const struct draft *draft)
{
    return draft->may_be_careless && (draft->plan->key == KEY_INTERRUPTED || draft->has_only_row);
}

/* Go's routines that switch stacks are short, and their CFI does not show it. */
static bool may_have_switched_stack(const struct draft *draft)
{
    return draft->plan->has_rules && draft->mapping->file->is_go && draft->plan->section &&
           draft->plan->section->is_debug_frame && draft->row.cfa.base == draft->space->roles.sp &&
           draft->address - draft->mapping->bias - draft->function_start < GO_SWITCH_REACH;
}

static bool may_have_popped_slots(const struct draft *draft)
{
    return !draft->is_for_whole_row && has_ordinary_row_at_exact_pc(draft);
}

/* What may replace or mend the tables' answer, and when. The first that does so ends the search. */
static const struct {
    enum row_source source;
    bool (*is_called_for)(const struct draft *draft);
    bool (*replace)(struct draft *draft);
} overrides[] = {
    {FROM_SIGNAL_FRAME, is_out_of_the_ordinary, draft_from_signal_frame},
    {FROM_OUTERMOST_CODE, may_be_entry_stub, draft_from_entry_stub},
    {FROM_OUTERMOST_CODE, returns_to_second_byte, draft_from_goroutine_exit},
    {FROM_CODE, may_be_outside_body, draft_outside_body},
    {FROM_CODE, is_impossible, draft_from_code},
    {FROM_CODE, may_have_switched_stack, draft_after_stack_switch},
    {FROM_CODE, is_careless, draft_against_row},
    {FROM_CODE, may_have_popped_slots, drop_popped_rules},
};

void arbiter_choose_row(struct draft *draft)
{
    const struct unwindiff_space *space = draft->space;
    struct plan *plan = draft->plan;

    /* Any other row that was found for a trampoline belongs to whatever comes before it. */
    if (draft->trampoline && !(plan->has_rules && draft->row.is_signal_frame))
        draft_set_stop(draft, UNWINDIFF_STOP_NO_CFI, "");

    bool is_ordinary = plan->has_rules && !draft->row.is_signal_frame;

    draft->may_be_careless = is_ordinary && draft->may_be_careless && row_misses_change(draft);
    draft->is_for_whole_row = is_ordinary && !holds_only_in_body(draft) && !draft->may_be_careless &&
                              !is_impossible(draft) && !slots_below_sp(draft) && !draft->mapping->file->is_go;
#pragma GCC unroll 8
    for (size_t i = 0; i < COUNT(overrides); i++) {
        if (may_ask(space, overrides[i].source) && overrides[i].is_called_for(draft) &&
            overrides[i].replace(draft)) {
            draft->is_for_whole_row = false;
            break;
        }
    }
    if (!plan->has_rules && plan->stop == UNWINDIFF_STOP_NO_CFI && may_ask(space, FROM_CONVENTION))
        plan->keeps_frame_pointer =
            code_pattern_near(&draft->code, space->frames->record.set_up, draft->pc, PROLOGUE_REACH) &&
            !code_pattern_near(&draft->code, space->frames->record.realign, draft->pc, PROLOGUE_REACH);
}

static bool step_if_frame_pointer_is_kept(struct walk *walk, const struct frame_state *callee,
                                          struct frame_state *caller)
{
    return callee->plan->keeps_frame_pointer && step_by_frame_pointer(walk, callee, caller);
}

/* What is tried where a plan has no rules, in this order, by the plan's reason to stop. */
static const struct {
    enum row_source source;
    unsigned stops;
    bool (*step)(struct walk *walk, const struct frame_state *callee, struct frame_state *caller);
} fallbacks[] = {
    {FROM_CONVENTION, STOP_BIT(NOT_CODE), step_from_bad_call},
    {FROM_CODE, STOP_BIT(NO_CFI) | STOP_BIT(JIT), step_by_code},
    {FROM_CONVENTION, STOP_BIT(JIT), step_through_generated_code},
    {FROM_OUTERMOST_CODE, STOP_BIT(NO_CFI), step_from_thread_start},
    {FROM_CONVENTION, STOP_BIT(NO_CFI), step_if_frame_pointer_is_kept},
    {FROM_CONVENTION, STOP_BIT(NO_CFI) | STOP_BIT(JIT), step_by_back_chain},
};

static bool lacks_memory(const struct walk *walk)
{
    return walk->stop == UNWINDIFF_STOP_DUMP_LIMIT || walk->stop == UNWINDIFF_STOP_RED_ZONE;
}

static bool step_without_rules(struct walk *walk, const struct frame_state *callee,
                               struct frame_state *caller)
{
    const struct plan *plan = callee->plan;

    walk_fail(walk, plan->stop, plan->detail);
    for (size_t i = 0; i < COUNT(fallbacks); i++) {
        if (!may_ask(walk->space, fallbacks[i].source) || !(fallbacks[i].stops >> plan->stop & 1))
            continue;
        if (fallbacks[i].step(walk, callee, caller))
            return true;
        if (lacks_memory(walk) || walk->stop == UNWINDIFF_STOP_ROOT)
            return false;
    }
    return walk_fail(walk, plan->stop, plan->detail);
}

static bool step_by_cfi(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    if (!step_by_plan(walk, callee->plan, callee, caller))
        return false;
    if (caller->kind == UNWINDIFF_KIND_INTERRUPTED || caller->plan->is_code)
        return true;
    return walk_fail(walk, UNWINDIFF_STOP_NOT_CODE, "");
}

/* Whether a step by the CFI has failed in a way that no right row could. */
static bool shows_impossible_row(const struct walk *walk, const struct frame_state *callee)
{
    const struct plan *plan = callee->plan;
    /* The call that left a return address has overwritten the link register, unless it linked another. */
    bool trusts_stale_link = plan->return_column == walk->space->roles.link &&
                             !plan_rule(plan, plan->return_column) &&
                             !registers_has(&callee->registers, plan->return_column);

    return walk->stop == UNWINDIFF_STOP_NOT_CODE || walk->stop == UNWINDIFF_STOP_MALFORMED_CFI ||
           trusts_stale_link;
}

/*
 * A return address that follows no call is odd, but possible. Only a path without any call may overrule it,
 * since a callee, even one that is running now, may pop its arguments or never return.
 */
static bool code_is_certain(struct walk *walk, const struct frame_state *frame)
{
    const struct plan *plan = plan_by_code(walk, frame);

    return frame->kind == UNWINDIFF_KIND_INTERRUPTED && plan->has_return && !plan->crosses_call;
}

/* Go's assembler counts every push, so where its row fails SP is on another stack, and no walk from SP helps.
 */
static bool has_lost_sp_in_go(struct walk *walk, const struct frame_state *frame)
{
    const struct mapping *mapping = space_mapping_at(walk->space, frame->pc);

    return mapping && mapping->file && mapping->file->is_go && frame->plan->section &&
           frame->plan->section->is_debug_frame &&
           plan_by_code(walk, frame)->cfa.base == walk->space->roles.sp;
}

bool arbiter_find_caller(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    if (!callee->plan->has_rules)
        return step_without_rules(walk, callee, caller);

    bool is_found = step_by_cfi(walk, callee, caller);

    /* A leaf may keep in its red zone the register that its caller's CFA rests on. */
    if (!is_found && walk->stop == UNWINDIFF_STOP_UNKNOWN_REGISTER && may_ask(walk->space, FROM_CONVENTION) &&
        step_by_back_chain(walk, callee, caller))
        return true;
    if (!may_ask(walk->space, FROM_CODE) || (is_found && frame_is_believable(caller)))
        return is_found;
    if (is_found ? !code_is_certain(walk, callee)
                 : !shows_impossible_row(walk, callee) || has_lost_sp_in_go(walk, callee))
        return is_found;

    /* The CFI leads to no call site, as where assembly pushes without saying so. The code may know better. */
    struct walk second_opinion = *walk;
    struct frame_state by_code;

    if (!step_by_code(&second_opinion, callee, &by_code) || !frame_is_believable(&by_code))
        return is_found;

    unsigned sp = walk->space->roles.sp;

    if (!is_found || by_code.pc != caller->pc || by_code.registers.value[sp] != caller->registers.value[sp])
        *caller = by_code;
    return true;
}
