#include "unwinders/builtin/recovery.h"

/* A frame pointer further above SP than this is some other value. */
#define MAX_FRAME_SIZE (16u << 20)

static bool is_believable(const struct frame_state *caller)
{
    return caller->kind == UNWINDIFF_KIND_INTERRUPTED || caller->plan->is_plausible;
}

static bool get_register(const struct frame_state *frame, unsigned number, uint64_t *value)
{
    if (!registers_has(&frame->registers, number))
        return false;
    *value = frame->registers.value[number];
    return true;
}

static bool has_zero_frame_pointer(const struct walk *walk, const struct frame_state *frame)
{
    uint64_t frame_pointer;

    return get_register(frame, walk->space->roles.frame_pointer, &frame_pointer) && frame_pointer == 0;
}

static const struct plan *plan_by_code(struct walk *walk, const struct frame_state *frame)
{
    return space_plan(walk->space, frame->pc, KEY_BY_CODE | frame_key(frame));
}

/*
 * The code after a call counts on what the call has yet to store, as the helper of an outlined prologue has.
 */
static bool drop_unwritten_slots(struct walk *walk, const struct plan *plan, const struct frame_state *frame,
                                 struct frame_state *caller)
{
    if (frame->kind != UNWINDIFF_KIND_RETURN || plan->cfa.base != walk->space->roles.sp)
        return true;

    uint64_t unwritten =
        space_plan(walk->space, frame->callee_pc, KEY_BY_CODE | frame->callee_key)->stored_words;

    for (const struct rule *rule = plan->rules; unwritten && rule < plan->rules + plan->rule_count; rule++) {
        uint64_t word = (uint64_t)(plan->cfa.offset + rule->offset) / walk->space->arch->word_size;

        if (rule->kind != RULE_OFFSET || word >= 64 || !(unwritten >> word & 1))
            continue;
        if (rule->column == plan->return_column)
            return walk_fail(walk, UNWINDIFF_STOP_NO_CFI, "");
        caller->registers.known &= ~register_bit(rule->column);
    }
    return true;
}

static bool step_by_code(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    const struct plan *plan = plan_by_code(walk, callee);
    /* A call that left the link register alone went to millicode, which may yet change SP and the frame. */
    bool awaits_millicode =
        callee->kind == UNWINDIFF_KIND_RETURN && registers_has(&callee->registers, walk->space->roles.link);

    if (!plan->has_rules || awaits_millicode)
        return walk_fail(walk, UNWINDIFF_STOP_NO_CFI, "");
    if (!step_by_plan(walk, plan, callee, caller) || !drop_unwritten_slots(walk, plan, callee, caller))
        return false;
    return is_believable(caller) || (plan->method != UNWINDIFF_METHOD_CODE && caller->plan->is_code) ||
           walk_fail(walk, UNWINDIFF_STOP_NO_CFI, "");
}

static bool arrive_by_return(struct walk *walk, uint64_t return_address, enum unwindiff_method method,
                             struct frame_state *caller)
{
    if (walk->space->arch->signs_return_addresses)
        return_address &= walk_address_mask(walk);
    caller->method = method;
    frame_arrive(walk, caller, return_address, false);
    return is_believable(caller);
}

/* Supposes that the callee has done nothing but push some words, and keeps the registers in `kept`. */
static bool step_from_entry(struct walk *walk, const struct frame_state *callee, unsigned pushed_words,
                            uint64_t kept, enum unwindiff_method method, struct frame_state *caller)
{
    const struct register_roles *roles = &walk->space->roles;
    unsigned word_size = walk->space->arch->word_size;
    uint64_t sp, return_address;

    if (!get_register(callee, roles->sp, &sp))
        return false;
    sp += pushed_words * word_size;
    if (roles->link == NO_REGISTER ? !walk_read_word(walk, sp, &return_address)
                                   : !get_register(callee, roles->link, &return_address))
        return false;
    caller->registers = callee->registers;
    caller->registers.known &= kept;
    registers_set(&caller->registers, roles->sp, roles->link == NO_REGISTER ? sp + word_size : sp);
    return arrive_by_return(walk, return_address, method, caller);
}

/* Where a record may lie anywhere in its frame, the CFI says where the caller's own record lies. */
static void infer_sp(const struct unwindiff_space *space, uint64_t least_sp, struct frame_state *caller)
{
    const struct plan *plan = caller->plan;
    const struct rule *saved = plan->has_rules ? plan_rule(plan, space->roles.frame_pointer) : NULL;
    uint64_t record = caller->registers.value[space->roles.frame_pointer] + space->frames->record.offset;

    if (!saved || saved->kind != RULE_OFFSET || plan->cfa.kind != RULE_REGISTER ||
        plan->cfa.base != space->roles.sp || plan->is_signal_frame)
        return;

    uint64_t sp = record - saved->offset - plan->cfa.offset;

    if (sp - least_sp < MAX_FRAME_SIZE)
        registers_set(&caller->registers, space->roles.sp, sp);
}

static bool step_by_frame_pointer(struct walk *walk, const struct frame_state *callee,
                                  struct frame_state *caller)
{
    const struct unwindiff_space *space = walk->space;
    unsigned word_size = space->arch->word_size;
    uint64_t record, sp, saved, return_address;

    if (!space->frames->record.exists || !get_register(callee, space->roles.frame_pointer, &record))
        return false;
    record += space->frames->record.offset;
    if (!record || record % word_size ||
        (get_register(callee, space->roles.sp, &sp) && record - sp > MAX_FRAME_SIZE))
        return false;
    if (!walk_read_word(walk, record, &saved) || !walk_read_word(walk, record + word_size, &return_address))
        return false;
    caller->registers.known = 0;
    registers_set(&caller->registers, space->roles.frame_pointer, saved);
    if (!arrive_by_return(walk, return_address, UNWINDIFF_METHOD_FRAME_POINTER, caller))
        return false;
    if (space->frames->record.tops_frame)
        registers_set(&caller->registers, space->roles.sp, record + 2 * word_size);
    else
        infer_sp(space, record + 2 * word_size, caller);
    /* Without SP, only the order of the records shows that the chain does not run in a circle. */
    if (!registers_has(&caller->registers, space->roles.sp) && saved + space->frames->record.offset <= record)
        caller->registers.known = register_bit(space->roles.pc);
    return true;
}

/*
 * Compiled code reaches generated code through a pointer. So a direct call shows that a frame was skipped,
 * unless it goes to a function that has no return, and so may end in a tail call.
 */
static bool could_call_generated_code(struct walk *walk, const struct frame_state *caller)
{
    const struct plan *plan = caller->plan;

    if (!plan->has_rules || !plan->call_target)
        return true;

    const struct plan *callee = space_plan(walk->space, plan->call_target, KEY_BY_CODE | KEY_INTERRUPTED);

    return !callee->has_rules || callee->is_doubtful;
}

/* Generated code cannot be read, so its prologue and epilogue are recognised by what they leave behind. */
static bool step_from_frameless(struct walk *walk, const struct frame_state *callee,
                                struct frame_state *caller)
{
    const struct register_roles *roles = &walk->space->roles;
    uint64_t kept = register_bit(roles->frame_pointer);
    uint64_t frame_pointer, sp, top = 0;

    if (!get_register(callee, roles->frame_pointer, &frame_pointer) || !get_register(callee, roles->sp, &sp))
        return false;

    bool has_pushed = walk_read_word(walk, sp, &top) && top == frame_pointer;

    if (roles->link == NO_REGISTER)
        return frame_pointer != sp &&
               step_from_entry(walk, callee, has_pushed, kept, UNWINDIFF_METHOD_FRAME_POINTER, caller) &&
               could_call_generated_code(walk, caller);

    /*
     * The link register is stale once the function has made a call, so it counts only if it leads to a file.
     */
    if (!step_from_entry(walk, callee, 0, kept, UNWINDIFF_METHOD_FRAME_POINTER, caller) ||
        !caller->plan->has_rules || !could_call_generated_code(walk, caller))
        return false;

    uint64_t in_record = frame_pointer + walk->space->frames->record.offset + walk->space->arch->word_size;

    if (walk_read_word(walk, in_record, &top) && (top & walk_address_mask(walk)) == caller->pc)
        return false;
    caller->registers.known &= ~register_bit(roles->sp);
    infer_sp(walk->space, sp, caller);
    return true;
}

static bool step_through_generated_code(struct walk *walk, const struct frame_state *callee,
                                        struct frame_state *caller)
{
    if (callee->kind == UNWINDIFF_KIND_INTERRUPTED && step_from_frameless(walk, callee, caller))
        return true;
    walk->stop = UNWINDIFF_STOP_JIT;
    return step_by_frame_pointer(walk, callee, caller) && could_call_generated_code(walk, caller);
}

static bool lacks_memory(const struct walk *walk)
{
    return walk->stop == UNWINDIFF_STOP_DUMP_LIMIT || walk->stop == UNWINDIFF_STOP_RED_ZONE;
}

static bool step_without_cfi(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    const struct plan *plan = callee->plan;

    if (plan->stop == UNWINDIFF_STOP_NOT_CODE)
        return step_from_entry(walk, callee, 0, walk->space->roles.callee_saved, UNWINDIFF_METHOD_BAD_CALL,
                               caller);
    if (plan->stop != UNWINDIFF_STOP_NO_CFI && plan->stop != UNWINDIFF_STOP_JIT)
        return false;
    if (step_by_code(walk, callee, caller))
        return true;
    if (lacks_memory(walk))
        return false;
    if (plan->stop == UNWINDIFF_STOP_JIT)
        return step_through_generated_code(walk, callee, caller);
    if (plan_by_code(walk, callee)->starts_thread && has_zero_frame_pointer(walk, callee))
        return walk_fail(walk, UNWINDIFF_STOP_ROOT, "");
    return plan->keeps_frame_pointer && step_by_frame_pointer(walk, callee, caller);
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

    return frame->kind == UNWINDIFF_KIND_INTERRUPTED && !plan->is_doubtful && !plan->crosses_call;
}

bool find_caller(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    const struct plan *plan = callee->plan;

    if (!plan->has_rules) {
        walk_fail(walk, plan->stop, plan->detail);
        if (!walk->space->strict && step_without_cfi(walk, callee, caller))
            return true;
        return lacks_memory(walk) || walk->stop == UNWINDIFF_STOP_ROOT
                   ? false
                   : walk_fail(walk, plan->stop, plan->detail);
    }

    bool is_found = step_by_cfi(walk, callee, caller);

    if (walk->space->strict || (is_found && is_believable(caller)))
        return is_found;
    if (is_found ? !code_is_certain(walk, callee) : !shows_impossible_row(walk, callee))
        return is_found;

    /* The CFI leads to no call site, as where assembly pushes without saying so. The code may know better. */
    struct walk second_opinion = *walk;
    struct frame_state by_code;

    if (!step_by_code(&second_opinion, callee, &by_code) || !is_believable(&by_code))
        return is_found;

    unsigned sp = walk->space->roles.sp;

    if (!is_found || by_code.pc != caller->pc || by_code.registers.value[sp] != caller->registers.value[sp])
        *caller = by_code;
    return true;
}
