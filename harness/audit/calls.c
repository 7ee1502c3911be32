#include "harness/audit/calls.h"

#include "harness/audit/edges.h"

#define MAX_HELPER_LENGTH 32
#define MAX_POPPED 64
#define MAX_ROW_DELAY 8

static void link_return_address(const struct binary *binary, struct state *state, const struct step *step)
{
    struct term address = constant_term(step->address + step->meaning.size);

    if (step->meaning.link == NO_REGISTER)
        state_push(binary, state, address);
    else
        state->registers[step->meaning.link] = address;
}

/* Runs code without branches or calls up to a jump to `return_address`. Returns false for any other code. */
static bool run_helper(const struct binary *binary, struct state *state, uint64_t address,
                       struct term return_address)
{
    const struct code *code = binary_code_at(binary, address);
    struct term *sp = &state->registers[arch_sp(binary->arch)];
    struct meaning meaning;

    for (size_t count = 0; code && address - code->start < code->size && count < MAX_HELPER_LENGTH; count++) {
        binary_decode(binary, code, address, code->start + code->size, &meaning);
        if (meaning.control != CONTROL_NEXT && meaning.control != CONTROL_JUMP &&
            meaning.control != CONTROL_RETURN)
            return false;
        state_execute(binary, state, &meaning, address);
        if (meaning.control != CONTROL_NEXT && meaning.through != NO_REGISTER) {
            *sp = term_plus(binary, *sp, meaning.pops);
            return meaning.through <= TEMPORARY &&
                   terms_are_equal(state->registers[meaning.through], return_address);
        }
        address = meaning.control == CONTROL_JUMP ? meaning.destination : address + meaning.size;
    }
    return false;
}

/* A helper does what the ABI lets no callee do: a PC thunk, millicode, or a prologue that has been moved out.
 */
static bool is_helper(const struct binary *binary, uint64_t address, unsigned link)
{
    const struct arch *arch = binary->arch;
    struct state state;

    state_start(binary, &state, link, 0);
    if (!run_helper(binary, &state, address, entry_term(arch_pc(arch))))
        return false;
    for (size_t i = 0; i < state.slot_count; i++)
        if (term_is_in_frame(binary, state.slots[i].address) &&
            state.slots[i].address.offset >= true_cfa(binary).offset)
            return true;
    for (size_t i = 0; i < arch->register_count; i++) {
        unsigned number = arch->registers[i].number;
        struct term term = state.registers[number];

        if (number == arch_sp(arch) ? !terms_are_equal(term, true_cfa(binary))
            : binary->preserved >> number & 1
                ? !is_callers(term, number)
                : number != link && term.kind == TERM_ENTRY && term.name == arch_pc(arch))
            return true;
    }
    return link != binary->link;
}

static bool follows_into(struct flow *flow, uint64_t callee, unsigned link)
{
    gpointer key = GSIZE_TO_POINTER(callee), known;

    if (!g_hash_table_lookup_extended(flow->helpers, key, NULL, &known)) {
        known = GINT_TO_POINTER(is_helper(flow->binary, callee, link));
        g_hash_table_insert(flow->helpers, key, known);
    }
    return known;
}

/* The callee's address, or that of the slot that holds it, as the survey names callees; 0 if it is not known.
 */
static uint64_t callee_of(const struct binary *binary, const struct step *step, const struct state *state)
{
    if (step->meaning.through == NO_REGISTER)
        return step->meaning.destination;

    struct term term =
        step->meaning.through <= TEMPORARY ? state->registers[step->meaning.through] : doubtful_term(0);

    if (term_is_number(term))
        return arch_word(binary->arch, term.offset);
    return term.kind == TERM_ELEMENT && term.extent == 1 ? binary->low + term.name : 0;
}

static bool is_by_sp(const struct arch *arch, const struct row *row)
{
    return row && row->cfa.kind == RULE_VALUE && !row->cfa.operation_count && row->cfa.base == arch_sp(arch);
}

/*
 * The row for what a call has done to SP, which LLVM puts after the moves that follow the call. Padding
 * follows a call that does not return, and the next row is then of other code.
 */
static const struct row *row_after_call(struct flow *flow, struct step *call)
{
    uint64_t sp = register_bit(arch_sp(flow->binary->arch));
    struct step *step = flow_next(flow, call);

    for (size_t count = 0; count < MAX_ROW_DELAY && step->row == call->row; count++) {
        const struct meaning *meaning = &step->meaning;

        if (meaning->control != CONTROL_NEXT || meaning->is_padding || meaning->changed & sp ||
            !flow_next(flow, step))
            break;
        step = step->next;
    }
    return step->row;
}

/*
 * Of a callee in another file, only the caller shows what it pops: its row shrinks after the call, or it
 * takes the word back at once, with no row for that. The function's returns bear this out, or it is audited
 * again without.
 */
static uint64_t guess_pops(struct flow *flow, struct step *step)
{
    const struct arch *arch = flow->binary->arch;
    struct step *next = flow->trusts_pops ? flow_next(flow, step) : NULL;
    const struct row *later = next ? row_after_call(flow, step) : NULL;

    flow->has_unknown_callee = true;
    if (!is_by_sp(arch, step->row) || !is_by_sp(arch, later))
        return 0;

    const struct effect *effect = next->meaning.effects;
    const struct step *after = flow_next(flow, next);
    uint64_t pops = (uint64_t)step->row->cfa.offset - later->cfa.offset;

    if (!pops && after && after->row == next->row && next->meaning.effect_count == 1 &&
        effect->kind == EFFECT_SUM && effect->target == arch_sp(arch) && effect->base == arch_sp(arch) &&
        effect->offset == -(int64_t)arch->word_size)
        pops = arch->word_size;
    pops = pops <= MAX_POPPED ? pops : 0;
    flow->has_guessed_pops |= pops;
    return pops;
}

/* `call 1f; 1: pop` only reads the pc. A call over some data, or into a retpoline, has a row that counts a
 * push. */
static bool is_push(struct flow *flow, struct step *step, const struct state *state)
{
    const struct region *region = step->piece->region;
    uint64_t destination = step->meaning.destination;
    struct state pushed;

    if (step->meaning.through != NO_REGISTER || destination <= region->start || destination >= region->end)
        return false;
    if (destination == step->address + step->meaning.size)
        return true;
    if (step->meaning.link != NO_REGISTER)
        return false;

    const struct step *target = flow_step_at(flow, destination);

    state_copy(&pushed, state);
    link_return_address(flow->binary, &pushed, step);
    return target->row &&
           judge_row(flow->binary, &pushed, target->row, destination, 0).standing == STANDING_PROVED;
}

/* The entry stub may hand libc a main function that lies within its own FDE, where it is called. */
static void note_callback(struct flow *flow, const struct step *step, const struct state *state)
{
    const struct binary *binary = flow->binary;

    for (size_t i = 0; i < TEMPORARY; i++) {
        uint64_t address = state->registers[i].offset;

        if (term_is_address(binary, state->registers[i]) && address > step->address &&
            address < step->piece->region->end)
            flow->callback = address;
    }
}

static bool go_on(struct flow *flow, struct step *step, struct state *state, bool may_not_return,
                  bool adds_edges)
{
    bool goes_on = adds_edges ? follow_return(flow, step, state, may_not_return) : step->goes_on;

    state->is_speculative |= step->is_speculative;
    return goes_on;
}

static bool run_helper_call(struct flow *flow, const struct step *step, struct state *state,
                            step_visitor *visit, void *data)
{
    const struct binary *binary = flow->binary;
    struct state after;

    state_copy(&after, state);
    link_return_address(binary, &after, step);
    if (!run_helper(binary, &after, step->callee, constant_term(step->address + step->meaning.size)))
        return false;
    if (step->meaning.link == binary->link)
        state_call(binary, state, step->address);
    else
        link_return_address(binary, state, step);
    if (visit)
        visit(step, state, data);
    state_copy(state, &after);
    return true;
}

static void look_up_callee(struct flow *flow, struct step *step, uint64_t callee)
{
    if (callee == step->callee)
        return;

    const struct region *region = binary_region_at(flow->binary, callee);

    step->callee = callee;
    step->callee_region = region && region->start == callee && !region->code->is_plt ? region : NULL;
    step->calls_helper = callee && follows_into(flow, callee, step->meaning.link);
    step->may_not_return = (step->callee_region && !region->returns && !region->leaves) ||
                           g_hash_table_contains(flow->binary->dead_ends, GSIZE_TO_POINTER(callee));
}

bool run_call(struct flow *flow, struct step *step, struct state *state, step_visitor *visit, void *data)
{
    const struct binary *binary = flow->binary;
    const struct arch *arch = binary->arch;

    if (is_push(flow, step, state)) {
        link_return_address(binary, state, step);
        if (!visit)
            flow_add_edge(flow, step, flow_step_at(flow, step->meaning.destination), state);
        return false;
    }
    look_up_callee(flow, step, callee_of(binary, step, state));
    if (step->calls_helper && run_helper_call(flow, step, state, visit, data))
        return true;

    const struct region *callee = step->callee_region;
    /* No row may count on these while the callee runs, but they are as they were when it is back. */
    uint64_t spared =
        callee && !callee->leaves ? arch_all_registers(arch) & ~(callee->written | binary->preserved) : 0;
    struct term before[TEMPORARY], *sp = &state->registers[arch_sp(arch)];

    flow->has_call = true;
    if (flow->is_root)
        note_callback(flow, step, state);
    if (spared)
        memcpy(before, state->registers, sizeof before);
    state_call(binary, state, step->address);
    if (step->meaning.link != binary->link)
        *sp = doubtful_term(mixed_name(step->address, 0));
    if (visit)
        visit(step, state, data);
    else if (step->landing_pad)
        follow_exception(flow, step, state);
    for (spared &= ~(register_bit(step->meaning.link) | register_bit(arch_sp(arch))); spared;
         spared &= spared - 1)
        state->registers[__builtin_ctzll(spared)] = before[__builtin_ctzll(spared)];
    if (callee && callee->returns)
        *sp = term_plus(binary, *sp, callee->pops);
    else if (binary->machine->callee_may_pop)
        *sp = term_plus(binary, *sp, guess_pops(flow, step));
    return go_on(flow, step, state, step->may_not_return, !visit);
}

static bool is_one_of(struct term term, const unsigned numbers[2])
{
    return term_is_number(term) && (term.offset == numbers[0] || term.offset == numbers[1]);
}

bool run_trap(struct flow *flow, struct step *step, struct state *state, bool adds_edges)
{
    const struct binary *binary = flow->binary;
    struct term number = state->registers[binary->system_call_number];

    if (step->meaning.control == CONTROL_BREAKPOINT)
        return go_on(flow, step, state, true, adds_edges);
    flow->has_system_call = true;
    if (is_one_of(number, binary->machine->signal_returns)) {
        flow->returns_from_signal = true;
        return false;
    }
    state->may_be_new_thread |= is_one_of(number, binary->machine->thread_calls);
    state->registers[binary->system_call_result] = loaded_term(mixed_name(step->address, 0));
    state->comparison.left = NO_REGISTER;
    return go_on(flow, step, state, false, adds_edges);
}
