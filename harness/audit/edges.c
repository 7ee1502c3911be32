#include "harness/audit/edges.h"

#include "harness/system/list.h"

/* A branch back over no more bytes than this closes a loop, and is not the way back from code that lies
 * apart. */
#define MAX_TIGHT_LOOP 128
#define MAX_PADDING 256
#define MAX_TABLE_LENGTH 65536
#define MAX_UNUSED_CASES 16
#define MAX_VENEER_LENGTH 4

struct postponed_edge {
    struct step *source, *target;
    bool is_return; /* the edge is to the instruction after the source, and the target lies past any padding
                       there */
};

bool row_fits(const struct flow *flow, const struct step *step, const struct state *state)
{
    return !step->row ||
           judge_row(flow->binary, state, step->row, step->address, 0).standing != STANDING_REFUTED;
}

static void postpone(struct flow *flow, enum postponement kind, struct step *source, struct step *target,
                     bool is_return)
{
    unsigned bit = 1u << (is_return ? POSTPONED_COUNT + kind : kind);

    if (target->owner || target->awaited & bit)
        return;
    target->awaited |= bit;

    struct postponed_edge *edge = flow_allocate(flow, sizeof *edge);

    *edge = (struct postponed_edge){source, target, is_return};
    g_queue_push_tail(&flow->postponed[kind], edge);
}

static bool has_unknown_exit(const struct flow *flow)
{
    list_foreach (const struct step, step, flow->exits)
        if (step->exit == EXIT_UNKNOWN)
            return true;
    return false;
}

bool take_postponed_edge(struct flow *flow)
{
    for (enum postponement kind = 0; kind < POSTPONED_COUNT; kind++) {
        /* A jump that is not understood may be the real way in. */
        if (kind == POSTPONED_SPECULATION && has_unknown_exit(flow))
            break;
        for (struct postponed_edge *edge; (edge = g_queue_pop_head(&flow->postponed[kind]));) {
            if (edge->target->owner || edge->target->block)
                continue;
            if (edge->is_return) {
                edge->source->goes_on = true;
                edge->source->is_speculative = kind == POSTPONED_SPECULATION;
            } else {
                edge->target->forced_from = edge->source;
            }
            flow_queue(flow, edge->source->owner);
            return true;
        }
    }
    return false;
}

/* Returns whether the edge has been taken. */
static bool add_weak_edge(struct flow *flow, struct step *source, struct step *target,
                          const struct state *state)
{
    struct state speculative;

    if (target->row == source->row || row_fits(flow, target, state)) {
        flow_add_edge(flow, source, target, state);
        return true;
    }
    if (!target->forced_from) {
        postpone(flow, POSTPONED_SPECULATION, source, target, false);
        return false;
    }
    state_copy(&speculative, state);
    speculative.is_speculative = true;
    flow_add_edge(flow, source, target, &speculative);
    return true;
}

bool follow_return(struct flow *flow, struct step *step, const struct state *state, bool may_not_return)
{
    struct step *target = step->goes_on ? NULL : flow_next(flow, step);

    for (size_t count = 0; target && target->meaning.is_padding && count < MAX_PADDING; count++)
        target = flow_next(flow, target);
    if (!target)
        return step->goes_on;

    bool fits = target->row == step->row || row_fits(flow, target, state);

    /* Another row is a sign of other code even if it fits, since it may not fit the next path to the call. */
    if (!may_not_return && (target->row == step->row || (fits && rows_are_equal(target->row, step->row))))
        step->goes_on = true;
    else
        postpone(flow, fits ? POSTPONED_DEAD_END : POSTPONED_SPECULATION, step, target, true);
    return step->goes_on;
}

void follow_exception(struct flow *flow, struct step *step, const struct state *state)
{
    struct step *pad = flow_step_at(flow, step->landing_pad);
    struct term *sp;
    struct state landed;

    if (!pad)
        return;
    state_copy(&landed, state);
    sp = &landed.registers[arch_sp(flow->binary->arch)];
    *sp = term_plus(flow->binary, *sp, piece_arguments_size(step->piece, step->address));
    add_weak_edge(flow, step, pad, &landed);
}

void follow_fault(struct flow *flow, struct step *step, const struct state *state)
{
    struct step *pad = flow_step_at(flow, step->landing_pad);

    if (pad && pad->forced_from == step)
        flow_add_edge(flow, step, pad, state);
    else if (pad && !pad->owner && !(pad->awaited & 1u << POSTPONED_FAULT) && row_fits(flow, pad, state))
        postpone(flow, POSTPONED_FAULT, step, pad, false);
}

static bool region_is_function(struct binary *binary, const struct region *region)
{
    return *code_mark(region->code, region->start) & (MARK_CALLED | MARK_EXPORTED) ||
           region_has_entry_row(binary, region);
}

/* Whether the function has put back the stack and the return address as it found them. */
static bool is_as_at_entry(const struct binary *binary, const struct state *state)
{
    struct term sp = state->registers[arch_sp(binary->arch)];

    if (!terms_are_equal(sp, entry_term(arch_sp(binary->arch))))
        return false;
    return is_callers(binary->link == NO_REGISTER
                          ? state_load(binary, state, sp, binary->arch->word_size, false, 0)
                          : state->registers[binary->link],
                      arch_pc(binary->arch));
}

static bool is_within(const struct step *step, uint64_t address)
{
    return address >= step->piece->region->start && address < step->piece->region->end;
}

/* Whether going to an address leaves the function, for another function or for code without CFI. */
static bool leaves_function(struct flow *flow, const struct step *step, uint64_t address,
                            const struct state *state)
{
    if (is_within(step, address))
        return false;

    const struct region *region = binary_region_at(flow->binary, address);

    if (!region || (region->code->is_plt && !step->piece->region->code->is_plt))
        return true;
    if (flow->is_root)
        return flow->has_call;
    if (address != region->start || flow_piece_of(flow, region))
        return false;

    bool is_named = *code_mark(region->code, address) & (MARK_CALLED | MARK_EXPORTED),
         is_tail_call = is_as_at_entry(flow->binary, state);

    return (is_named && is_tail_call) ||
           ((is_named || is_tail_call) && region_has_entry_row(flow->binary, region));
}

static void leave(struct flow *flow, struct step *step, const struct state *state)
{
    flow_set_exit(flow, step, is_as_at_entry(flow->binary, state) ? EXIT_TAIL_CALL : EXIT_ELSEWHERE, state);
}

/* To get round a processor's erratum, a linker moves an instruction to where there is no CFI, and jumps back.
 */
static bool follow_veneer(struct flow *flow, struct step *step, uint64_t address, const struct state *state)
{
    const struct code *code =
        binary_region_at(flow->binary, address) ? NULL : binary_code_at(flow->binary, address);
    struct meaning meaning = {.control = CONTROL_NEXT};
    struct state after;

    if (!code || code->is_plt)
        return false;
    state_copy(&after, state);
    for (size_t count = 0; meaning.control == CONTROL_NEXT; count++, address += meaning.size) {
        if (count == MAX_VENEER_LENGTH || address - code->start >= code->size)
            return false;
        binary_decode(flow->binary, code, address, code->start + code->size, &meaning);
        state_execute(flow->binary, &after, &meaning, address);
    }
    if (meaning.control != CONTROL_JUMP || meaning.through != NO_REGISTER ||
        !is_within(step, meaning.destination))
        return false;
    flow_add_edge(flow, step, flow_step_at(flow, meaning.destination), &after);
    return true;
}

static void go_to(struct flow *flow, struct step *step, uint64_t address, const struct state *state)
{
    struct step *target = leaves_function(flow, step, address, state) ? NULL : flow_step_at(flow, address);

    if (!target) {
        if (!follow_veneer(flow, step, address, state))
            leave(flow, step, state);
    } else if (target->piece != step->piece && address == target->piece->region->start && !flow->is_root) {
        /* The label of what cannot happen has no code, so another function's starts there. */
        add_weak_edge(flow, step, target, state);
    } else {
        target->closes_loop |= step->address - address <= MAX_TIGHT_LOOP;
        flow_add_edge(flow, step, target, state);
    }
}

void follow_branch(struct flow *flow, struct step *step, const struct state *state)
{
    struct state taken;

    if (step->meaning.condition == IF_OTHER || state->comparison.left == NO_REGISTER) {
        go_to(flow, step, step->meaning.destination, state);
        return;
    }
    state_copy(&taken, state);
    if (state_assume(flow->binary, &taken, step->meaning.condition))
        go_to(flow, step, step->meaning.destination, &taken);
}

void follow_overrun(struct flow *flow, struct step *step, const struct state *state)
{
    go_to(flow, step, step->piece->region->end, state);
}

static bool read_destination(struct binary *binary, struct term term, uint64_t index, uint64_t *address)
{
    uint64_t value = index;

    if (term.kind == TERM_ELEMENT && !binary_read(binary, binary->low + term.name + (index << term.stride),
                                                  1u << term.size, term.is_signed, &value))
        return false;
    *address = arch_word(binary->arch, (value << term.shift) + term.offset);
    return true;
}

/*
 * Where no comparison gives a table's length, it ends at the first entry that leads to no instruction of this
 * function. An entry of the next table may lead to one by chance, so the row must fit at padding, and in a
 * region that is new.
 */
static struct step *case_at(struct flow *flow, struct step *step, struct term term, uint64_t address,
                            const struct state *state)
{
    const struct region *region = binary_region_at(flow->binary, address);

    if (!region || !(*code_mark(region->code, address) & MARK_INSTRUCTION))
        return NULL;

    bool is_new = !flow_piece_of(flow, region);

    if (is_new && (leaves_function(flow, step, address, state) ||
                   (!term.is_checked && region_is_function(flow->binary, region))))
        return NULL;

    struct step *target = flow_step_at(flow, address);
    bool must_fit = target && !term.is_checked && (is_new || target->meaning.is_padding);

    return !must_fit || row_fits(flow, target, state) ? target : NULL;
}

/* The label of a case that cannot happen lies at the end of the function, or of its cold part. */
static bool may_be_unused_case(const struct flow *flow, uint64_t address)
{
    const struct region *before = binary_region_at(flow->binary, address - 1);

    return before && before->end == address;
}

/* Whether the instruction before it runs on into it, whatever any callee does. */
static bool is_run_into(struct flow *flow, const struct step *step)
{
    uint64_t address = binary_instruction_at(flow->binary, step->address - 1);
    const struct step *before = is_within(step, address) ? flow_step_at(flow, address) : NULL;

    return before && !before->meaning.is_padding && before->meaning.control <= CONTROL_BRANCH;
}

/*
 * Returns whether the table leads anywhere in the function. One of unknown length may be read past its end,
 * and then seem to lead to any instruction. So an entry in the middle of a block counts only if no other path
 * comes there.
 */
static bool follow_table(struct flow *flow, struct step *step, struct term term, const struct state *state)
{
    bool has_case = false;
    uint64_t address, last = 0, unused = 0;

    if (term.kind == TERM_INDEX && !term.extent && !term.shift)
        return false;
    for (uint64_t i = 0; i < (term.extent ? (uint64_t)term.extent : MAX_TABLE_LENGTH) &&
                         read_destination(flow->binary, term, i, &address);
         i++) {
        flow->work++;
        if (i && address == last)
            continue;
        last = address;

        struct step *target = case_at(flow, step, term, address, state);

        if (target) {
            if (term.is_checked || target->forced_from == step || !is_run_into(flow, target))
                target->is_disputed |= !add_weak_edge(flow, step, target, state) && term.is_checked;
            else
                postpone(flow, POSTPONED_CASE, step, target, false);
            flow->has_guessed_jump |= term.kind == TERM_INDEX && !term.extent;
            has_case = true;
        } else if (!binary_code_at(flow->binary, address) ||
                   (!term.is_checked &&
                    (!may_be_unused_case(flow, address) || unused++ == MAX_UNUSED_CASES))) {
            break;
        }
    }
    return has_case;
}

/* The file does not show what a function pointer or a slot of the GOT will hold. */
static bool is_variable(const struct binary *binary, struct term term)
{
    const struct segment *segment = module_segment_at(binary->module, binary->low + term.name);

    return term.kind == TERM_ELEMENT && term.extent == 1 && (!segment || segment->flags & PF_W);
}

/* Whether a jump to an unknown place can only be to another function, by what it leaves on the stack. */
static bool must_leave(const struct flow *flow, const struct step *step, const struct state *state)
{
    struct term sp = state->registers[arch_sp(flow->binary->arch)];

    return step->meaning.control == CONTROL_RETURN || step->piece->region->code->is_plt || flow->is_root ||
           is_as_at_entry(flow->binary, state) || !term_is_on_stack(flow->binary, sp) ||
           (term_is_in_frame(flow->binary, sp) && sp.offset > 0);
}

static void follow_indirect_jump(struct flow *flow, struct step *step, struct term term,
                                 const struct state *state)
{
    const struct binary *binary = flow->binary;

    if (term_is_number(term) && binary_code_at(binary, arch_word(binary->arch, term.offset)))
        go_to(flow, step, arch_word(binary->arch, term.offset), state);
    else if (term.kind >= TERM_INDEX && !is_variable(binary, term) && follow_table(flow, step, term, state))
        return;
    else if (must_leave(flow, step, state))
        leave(flow, step, state);
    else
        flow_set_exit(flow, step, EXIT_UNKNOWN, state);
}

void follow_jump(struct flow *flow, struct step *step, struct state *state)
{
    const struct meaning *meaning = &step->meaning;
    const struct arch *arch = flow->binary->arch;

    flow_set_exit(flow, step, EXIT_NONE, state);
    if (meaning->through == NO_REGISTER) {
        go_to(flow, step, meaning->destination, state);
        return;
    }

    struct term term = meaning->through <= TEMPORARY ? state->registers[meaning->through] : doubtful_term(0);
    struct term *sp = &state->registers[arch_sp(arch)];

    if (is_callers(term, arch_pc(arch))) {
        flow_set_exit(flow, step, EXIT_RETURN, state);
        return;
    }
    *sp = term_plus(flow->binary, *sp, meaning->pops);
    follow_indirect_jump(flow, step, term, state);
}
