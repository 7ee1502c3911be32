#include "harness/audit/verdicts.h"

#include "harness/system/list.h"

static bool is_unbalanced(const struct flow *flow, const struct step *step, int64_t pushed)
{
    const struct binary *binary = flow->binary;
    int64_t offset = step->exit_state->registers[arch_sp(binary->arch)].offset;

    /* Where it is on the stack, a return address that has been found proves the way to it. */
    if (step->exit == EXIT_RETURN)
        return offset && binary->link != NO_REGISTER && !flow->is_millicode;
    if (step->meaning.control != CONTROL_RETURN)
        return offset > 0;
    /* A return that takes one word too few is either a jump, or follows a callee that has popped that word.
     */
    if (step->exit == EXIT_TAIL_CALL)
        return binary->machine->callee_may_pop && !pushed;
    return offset != true_cfa(binary).offset + step->meaning.pops;
}

static uint64_t changed_at(const struct binary *binary, const struct step *step)
{
    uint64_t changed = changed_registers(binary, step->exit_state, true);

    /* The code that it jumps to may put back a value that is still somewhere. */
    for (uint64_t left = step->exit == EXIT_TAIL_CALL ? changed : 0; left; left &= left - 1)
        if (state_holds(step->exit_state, __builtin_ctzll(left)))
            changed &= ~(left & -left);
    return changed;
}

struct exits weigh_exits(struct flow *flow, int64_t pushed)
{
    const struct binary *binary = flow->binary;
    struct exits exits = {0};
    size_t count = 0;

    list_foreach (const struct step, step, flow->exits) {
        struct term sp = step->exit_state->registers[arch_sp(binary->arch)];

        if (step->exit == EXIT_NONE)
            continue;
        if (step->exit_state->is_speculative) {
            bool is_sound = step->exit <= EXIT_TAIL_CALL && term_is_in_frame(binary, sp) &&
                            !is_unbalanced(flow, step, pushed);

            flow->is_speculation_sound |= is_sound && !changed_registers(binary, step->exit_state, false);
            continue;
        }
        exits.has_unknown_instruction |= step->meaning.control == CONTROL_UNKNOWN;
        exits.has_unknown_sp |= term_is_moved(sp);
        if (!term_is_in_frame(binary, sp) || flow->is_root)
            continue;
        exits.surplus = !count++ || exits.surplus == sp.offset ? sp.offset : 0;
        if (is_unbalanced(flow, step, pushed)) {
            exits.is_unbalanced = true;
        } else if (step->exit == EXIT_RETURN || step->exit == EXIT_TAIL_CALL) {
            exits.has_balanced |= step->exit == EXIT_RETURN || step->meaning.through == NO_REGISTER || pushed;
            exits.changed |= changed_at(binary, step);
            exits.may_be_changed |= changed_registers(binary, step->exit_state, false);
        }
    }
    return exits;
}

void set_standing(const struct region *region, enum standing standing)
{
    for (enum audited_table table = 0; table < AUDITED_COUNT; table++) {
        uint8_t *standings = region->code->standings[table];

        for (uint64_t i = region->start - region->code->start;
             standings && i < region->end - region->code->start; i++)
            standings[i] = MAX(standings[i], standing);
    }
}

struct judging {
    struct auditor *auditor;
    const struct flow *flow;
    const struct exits *exits;
    enum audited_table table;
    GPtrArray *unknown_jumps;  /* their states */
    const struct row *fitting; /* the last row that they all fit */
    /* A call is visited twice, so an instruction's standing is noted only when the next one comes. */
    const struct step *step;
    const struct row *row, *faulty_row;
    uint64_t inputs; /* of that row */
    enum standing standing;
    struct fault fault;
};

/* A row that ends the stack is right where there is no caller, or no way left to find it. */
static struct row_standing judge_ending(const struct judging *judging, const struct state *state,
                                        const struct row *row)
{
    const struct binary *binary = judging->flow->binary;
    unsigned pc = arch_pc(binary->arch);
    bool is_lost = !state_holds(state, pc) || !locate(binary, state, row, arch_sp(binary->arch)).kind;

    if (judging->flow->is_root || (is_lost && !state->copied))
        return (struct row_standing){.standing = STANDING_PROVED};
    if (is_lost || !judging->exits->has_balanced || judging->flow->has_system_call)
        return (struct row_standing){.standing = STANDING_OUTERMOST};
    return (struct row_standing){.standing = STANDING_REFUTED, .wrong = register_bit(pc)};
}

/* The kernel starts a static program with 0 in the link register, which ends a stack too. */
static bool has_no_caller(const struct flow *flow)
{
    GElf_Phdr header;

    return flow->is_root && (flow->binary->link == NO_REGISTER ||
                             elf_file_next_segment(flow->binary->file, PT_INTERP, &(size_t){0}, &header));
}

/* A jump that is not understood may lead to any instruction, whose row must then fit the state at that jump
 * too. */
static bool fits_unknown_jumps(struct judging *judging, const struct row *row, uint64_t address)
{
    if (row == judging->fitting)
        return true;
    list_foreach (const struct state, state, judging->unknown_jumps)
        if (judge_row(judging->flow->binary, state, row, address, judging->exits->changed).standing !=
            STANDING_PROVED)
            return false;
    judging->fitting = row;
    return true;
}

static enum standing doubt_proof(struct judging *judging, const struct step *step, const struct state *state)
{
    const struct exits *exits = judging->exits;

    if (exits->has_unknown_instruction &&
        (step->owner != judging->flow->blocks->pdata[0] || step->owner->is_rejoined))
        return STANDING_UNKNOWN_INSTRUCTION;
    if (!fits_unknown_jumps(judging, judging->row, step->address))
        return STANDING_UNKNOWN_JUMP;
    if (step->is_disputed)
        return STANDING_UNKNOWN_PATH;

    if (exits->is_public && exits->changed &&
        judge_row(judging->flow->binary, state, judging->row, step->address, 0).standing != STANDING_PROVED)
        return STANDING_RETURNS_CHANGED;
    return STANDING_PROVED;
}

/* Whether each wrong column is a register that the function has let go of, and may never give back. */
static bool may_not_be_kept(const struct judging *judging, const struct state *state, uint64_t wrong)
{
    for (uint64_t left = wrong; left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);

        if (!(judging->exits->may_be_changed >> number & 1) ||
            judging->row->registers[number].kind != RULE_SAME || state_holds(state, number))
            return false;
    }
    return true;
}

static enum standing doubt_refutation(const struct judging *judging, const struct state *state,
                                      struct row_standing found)
{
    const struct flow *flow = judging->flow;
    unsigned sp = arch_sp(flow->binary->arch);
    /* Only a path that adds up bears out what the callees were taken to pop. */
    bool may_miss_pops =
        flow->has_unknown_callee && !judging->exits->has_balanced && !flow->is_speculation_sound;

    if ((found.rests_on_moved_sp && judging->exits->has_unknown_sp) ||
        (may_miss_pops && judging->row->cfa.base == sp && found.wrong & register_bit(sp)) ||
        may_not_be_kept(judging, state, found.wrong))
        return STANDING_UNKNOWN_VALUE;
    return flow->has_guessed_jump ? STANDING_UNKNOWN_JUMP : STANDING_REFUTED;
}

static struct row_standing judge_step(struct judging *judging, const struct step *step,
                                      const struct state *state)
{
    const struct flow *flow = judging->flow;
    const struct row *row = judging->row;

    if (!row || flow->returns_from_signal)
        return (struct row_standing){.standing = row ? STANDING_SIGNAL_FRAME : STANDING_UNREADABLE};
    /* Before version 3, SFrame has no way to say that there is no caller. */
    if (row->return_address.kind != RULE_UNDEFINED && flow->is_root && row->kind == TABLES_SFRAME)
        return (struct row_standing){.standing = STANDING_OUTERMOST};
    if (row->return_address.kind != RULE_UNDEFINED && has_no_caller(flow))
        return (struct row_standing){.standing = STANDING_REFUTED,
                                     .wrong = register_bit(arch_pc(flow->binary->arch))};
    if (state->may_be_new_thread && row->return_address.kind != RULE_UNDEFINED)
        return (struct row_standing){.standing = STANDING_NEW_THREAD};
    if (judging->exits->is_unbalanced)
        return (struct row_standing){.standing = STANDING_UNBALANCED};

    struct row_standing found = judge_row(flow->binary, state, row, step->address,
                                          flow->is_root ? UINT64_MAX : judging->exits->changed);

    if (found.standing == STANDING_OUTERMOST)
        found = judge_ending(judging, state, row);
    else if (found.standing == STANDING_PROVED)
        found.standing = doubt_proof(judging, step, state);
    if (found.standing == STANDING_REFUTED)
        found.standing = doubt_refutation(judging, state, found);
    return found;
}

static void add_fault(struct judging *judging)
{
    GArray *faults = judging->auditor->faults[judging->table];
    struct fault *last = faults->len ? &g_array_index(faults, struct fault, faults->len - 1) : NULL;
    const struct fault *fault = &judging->fault;

    if (last && judging->row == judging->faulty_row && last->end == fault->start &&
        last->wrong == fault->wrong &&
        memcmp(last->locations, fault->locations, sizeof fault->locations) == 0)
        last->end = fault->end;
    else
        g_array_append_vals(faults, fault, 1);
    judging->faulty_row = judging->row;
}

static void note_callee(struct auditor *auditor, uint64_t callee)
{
    const struct region *region = binary_marks_at(auditor->binary, callee) & MARK_ENTRY
                                      ? NULL
                                      : binary_region_at(auditor->binary, callee);

    if (!region || region->start == callee || region->code->is_plt)
        return;
    *code_mark(region->code, callee) |= MARK_ENTRY;
    g_array_append_val(auditor->inner_entries, callee);
}

static void note_step(struct judging *judging)
{
    const struct step *step = judging->step;

    if (!step)
        return;

    const struct code *code = step->piece->region->code;
    uint8_t *standing = &code->standings[judging->table][step->address - code->start];
    uint8_t *marks = code_mark(code, step->address);

    /* The survey may have been out of step here, after data. */
    marks[0] |= MARK_INSTRUCTION | MARK_REACHED;
    for (size_t i = 1; i < step->meaning.size; i++)
        marks[i] &= marks[i] & MARK_REACHED ? UINT8_MAX : ~MARK_INSTRUCTION;
    if (judging->standing == STANDING_REFUTED && *standing < STANDING_REFUTED)
        add_fault(judging);
    *standing = MAX(*standing, judging->standing);
    if (step->callee)
        note_callee(judging->auditor, step->callee);
}

/* Most instructions change nothing that their row counts on, so the next is proved with them. */
static bool leaves_row_alone(const struct judging *judging, const struct step *step, const struct step *next)
{
    return next->previous == step && !next->block && step->meaning.control <= CONTROL_BRANCH &&
           !step->meaning.stores && judging->inputs != UINT64_MAX &&
           !(step->meaning.changed & judging->inputs) && !next->is_disputed &&
           judging->row->return_address.kind != RULE_UNDEFINED;
}

static void visit_step(const struct step *step, const struct state *state, void *data)
{
    struct judging *judging = data;
    const struct binary *binary = judging->flow->binary;

    if (!step->piece->region->code->standings[judging->table] ||
        (state->is_speculative && !judging->flow->is_speculation_sound))
        return;
    if (step != judging->step) {
        const struct step *before = judging->standing == STANDING_PROVED ? judging->step : NULL;
        const struct row *row = judging->row;

        note_step(judging);
        judging->step = step;
        judging->standing = STANDING_PROVED;
        judging->row = judging->table == AUDITED_DWARF && step->piece->region->entry
                           ? step->row
                           : piece_row_at(step->piece, judging->table, step->address);
        if (judging->row != row)
            judging->inputs = judging->row ? row_inputs(binary, judging->row) : UINT64_MAX;
        else if (before && leaves_row_alone(judging, before, step))
            return;
    }

    struct row_standing found = judge_step(judging, step, state);

    judging->standing = MAX(judging->standing, found.standing);
    if (found.standing != STANDING_REFUTED)
        return;

    uint64_t columns = found.wrong | row_kept_columns(binary, judging->row) |
                       register_bit(arch_pc(binary->arch)) | register_bit(arch_sp(binary->arch));

    memset(&judging->fault, 0, sizeof judging->fault);
    judging->fault.start = step->address;
    judging->fault.end = step->address + step->meaning.size;
    judging->fault.wrong = found.wrong;
    judging->fault.has_no_caller = has_no_caller(judging->flow);
    for (uint64_t left = judging->fault.has_no_caller ? 0 : columns; left; left &= left - 1)
        judging->fault.locations[__builtin_ctzll(left)] =
            locate(binary, state, judging->row, __builtin_ctzll(left));
}

void give_verdicts(struct auditor *auditor, struct flow *flow, const struct exits *exits)
{
    g_autoptr(GPtrArray) unknown_jumps = g_ptr_array_new();

    list_foreach (const struct piece, piece, flow->pieces)
        if (MAX(flow->obstacle, piece->obstacle) != STANDING_PROVED)
            set_standing(piece->region, MAX(flow->obstacle, piece->obstacle));
    if (flow->obstacle != STANDING_PROVED)
        return;
    list_foreach (const struct step, step, flow->exits)
        if (step->exit == EXIT_UNKNOWN && step->meaning.control != CONTROL_UNKNOWN)
            g_ptr_array_add(unknown_jumps, step->exit_state);
    list_foreach (const struct piece, piece, flow->pieces) {
        struct region *region = binary_region_at(flow->binary, piece->region->start);

        region->has_unknown_jump |= unknown_jumps->len;
        region->has_unknown_instruction |= exits->has_unknown_instruction;
    }
    if (flow->callback)
        note_callee(auditor, flow->callback);
    for (enum audited_table table = 0; table < AUDITED_COUNT; table++) {
        struct judging judging = {auditor, flow, exits, table, unknown_jumps, .step = NULL};

        if (!flow->binary->entries[table]->len)
            continue;
        flow_visit(flow, visit_step, &judging);
        note_step(&judging);
    }
}
