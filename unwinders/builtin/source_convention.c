/* Steps that rest on the calling convention alone: the frame pointer, and what a call leaves behind. */
#include "unwinders/builtin/sources.h"

/* A frame pointer further above SP than this is some other value. */
#define MAX_FRAME_SIZE (16u << 20)

static bool get_register(const struct frame_state *frame, unsigned number, uint64_t *value)
{
    if (!registers_has(&frame->registers, number))
        return false;
    *value = frame->registers.value[number];
    return true;
}

static bool arrive_by_return(struct walk *walk, uint64_t return_address, enum unwindiff_method method,
                             struct frame_state *caller)
{
    if (walk->space->arch->signs_return_addresses)
        return_address &= walk_address_mask(walk);
    caller->method = method;
    frame_arrive(walk, caller, return_address, false);
    return frame_is_believable(caller);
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

bool step_from_bad_call(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    return step_from_entry(walk, callee, 0, walk->space->roles.callee_saved, UNWINDIFF_METHOD_BAD_CALL,
                           caller);
}

/* Where a record may lie anywhere in its frame, the CFI says where the caller's own record lies. */
static void infer_sp(const struct unwindiff_space *space, uint64_t least_sp, struct frame_state *caller)
{
    const struct plan *plan = caller->plan;
    const struct rule *saved = plan->has_rules ? plan_rule(plan, space->roles.frame_pointer) : NULL;
    uint64_t record =
        caller->registers.value[space->roles.frame_pointer] + space->arch->frame_chain.next_offset;

    if (!saved || saved->kind != RULE_OFFSET || plan->cfa.kind != RULE_REGISTER ||
        plan->cfa.base != space->roles.sp || plan->is_signal_frame)
        return;

    uint64_t sp = record - saved->offset - plan->cfa.offset;

    if (sp - least_sp < MAX_FRAME_SIZE)
        registers_set(&caller->registers, space->roles.sp, sp);
}

bool step_by_frame_pointer(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    const struct unwindiff_space *space = walk->space;
    unsigned word_size = space->arch->word_size;
    const struct frame_chain *chain = &space->arch->frame_chain;
    uint64_t record, sp, saved, return_address;

    if (!space->frames->record.exists || !get_register(callee, space->roles.frame_pointer, &record))
        return false;
    record += chain->next_offset;
    if (!record || record % word_size ||
        (get_register(callee, space->roles.sp, &sp) && record - sp > MAX_FRAME_SIZE))
        return false;
    if (!walk_read_word(walk, record, &saved) || !walk_read_word(walk, record + word_size, &return_address))
        return false;
    caller->registers.known = 0;
    registers_set(&caller->registers, space->roles.frame_pointer, saved);
    if (!arrive_by_return(walk, return_address, UNWINDIFF_METHOD_FRAME_POINTER, caller))
        return false;
    if (chain->gives_sp)
        registers_set(&caller->registers, space->roles.sp, record - chain->next_offset + chain->sp_offset);
    else
        infer_sp(space, record + 2 * word_size, caller);
    /* Without SP, only the order of the records shows that the chain does not run in a circle. */
    if (!registers_has(&caller->registers, space->roles.sp) && saved + chain->next_offset <= record)
        caller->registers.known = register_bit(space->roles.pc);
    return true;
}

/* A function that has made a call has saved its return address, and has SP point at its caller's frame. */
bool step_by_back_chain(struct walk *walk, const struct frame_state *callee, struct frame_state *caller)
{
    const struct unwindiff_space *space = walk->space;
    uint64_t sp, caller_sp, return_address;

    if (!space->frames->record.is_mandatory || callee->kind != UNWINDIFF_KIND_RETURN ||
        !get_register(callee, space->roles.sp, &sp) ||
        !walk_read_word(walk, sp + space->arch->frame_chain.next_offset, &caller_sp) ||
        caller_sp - sp - 1 > MAX_FRAME_SIZE ||
        !walk_read_word(walk, caller_sp + space->arch->frame_chain.return_offset, &return_address))
        return false;
    caller->registers.known = 0;
    registers_set(&caller->registers, space->roles.sp, caller_sp);
    return arrive_by_return(walk, return_address, UNWINDIFF_METHOD_FRAME_POINTER, caller);
}

/*
 * Compiled code reaches generated code through a pointer. So a direct call shows that a frame was skipped,
 * unless it goes to a function that has no return, and so may end in a tail call.
 */
static bool could_call_generated_code(struct walk *walk, const struct frame_state *caller)
{
    if (!caller->plan->has_rules)
        return true;

    struct code_view code = code_view_of(walk->space, space_mapping_at(walk->space, caller->pc - 1));
    uint64_t target = code_call_target(&code, caller->pc);

    if (!target)
        return true;

    const struct plan *callee = space_plan(walk->space, target, KEY_BY_CODE | KEY_INTERRUPTED);

    return !callee->has_return;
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

    uint64_t in_record =
        frame_pointer + walk->space->arch->frame_chain.next_offset + walk->space->arch->word_size;

    if (walk_read_word(walk, in_record, &top) && (top & walk_address_mask(walk)) == caller->pc)
        return false;
    caller->registers.known &= ~register_bit(roles->sp);
    infer_sp(walk->space, sp, caller);
    return true;
}

bool step_through_generated_code(struct walk *walk, const struct frame_state *callee,
                                 struct frame_state *caller)
{
    if (callee->kind == UNWINDIFF_KIND_INTERRUPTED && step_from_frameless(walk, callee, caller))
        return true;
    walk->stop = UNWINDIFF_STOP_JIT;
    return step_by_frame_pointer(walk, callee, caller) && could_call_generated_code(walk, caller);
}
