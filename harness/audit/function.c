#include "harness/audit/function.h"

#include "harness/audit/verdicts.h"
#include "harness/system/list.h"

struct attempt {
    const uint64_t *addresses;
    size_t count;
    int64_t pushed;
    bool is_root, trusts_pops;
    bool is_plt;         /* each stub is an entry */
    bool needs_evidence; /* nothing counts unless an exit shows that it is entered so */
};

static void enter(struct flow *flow, uint64_t address, int64_t pushed)
{
    const struct binary *binary = flow->binary;
    const struct step *step = flow_step_at(flow, address);
    bool is_millicode = binary_marks_at(binary, address) & MARK_MILLICODE ||
                        (step && step->row && row_is_millicode(binary, step->row));
    struct state state;

    flow->is_millicode |= is_millicode;
    state_start(binary, &state, is_millicode ? binary->other_link : binary->link, pushed);
    flow_enter(flow, address, &state);
}

/* A lazy stub's second half is entered like the stub, through the GOT. Only the header is not. */
static void enter_stubs(struct flow *flow, const struct region *region)
{
    for (uint64_t address = region->start; address < region->end; address++) {
        if ((*code_mark(region->code, address) & (MARK_INSTRUCTION | MARK_PADDING)) != MARK_INSTRUCTION)
            continue;

        const struct step *step = flow_step_at(flow, address);

        if (step && !step->owner && step->row &&
            (step->row->cfa.operation_count ||
             step->row->cfa.offset == flow->binary->arch->default_row.cfa_from_sp))
            enter(flow, address, 0);
    }
}

static void follow(struct auditor *auditor, const struct attempt *attempt, struct flow *flow)
{
    *flow = (struct flow){.binary = auditor->binary,
                          .helpers = auditor->helpers,
                          .is_root = attempt->is_root,
                          .trusts_pops = attempt->trusts_pops};
    flow_init(flow);
    if (attempt->is_plt)
        enter_stubs(flow, binary_region_at(auditor->binary, *attempt->addresses));
    for (size_t i = 0; !attempt->is_plt && i < attempt->count; i++)
        enter(flow, attempt->addresses[i], attempt->pushed);
}

static void audit(struct auditor *auditor, struct attempt attempt)
{
    struct binary *binary = auditor->binary;
    const struct table_entry *entry = binary_region_at(binary, *attempt.addresses)->entry;
    bool is_called = binary_marks_at(binary, *attempt.addresses) & MARK_CALLED;
    struct flow flow;

    /* Go's functions keep no registers. Their CFI is in .debug_frame, and that of any C beside them in
     * .eh_frame. */
    binary->preserved =
        binary->has_go && entry && entry->is_from_debug_frame ? 0 : arch_callee_saved(binary->arch);
    attempt.trusts_pops = true;
    follow(auditor, &attempt, &flow);

    struct exits exits = weigh_exits(&flow, attempt.pushed);
    /* What every exit pops and the function has not pushed, a stub must have pushed, as for a lazy resolver.
     */
    bool was_pushed = exits.surplus > 0 && !is_called && !attempt.pushed && binary->link != NO_REGISTER;

    if (exits.is_unbalanced && (flow.has_guessed_pops || was_pushed)) {
        attempt.trusts_pops = false;
        attempt.pushed = was_pushed ? exits.surplus : attempt.pushed;
        flow_deinit(&flow);
        follow(auditor, &attempt, &flow);
        exits = weigh_exits(&flow, attempt.pushed);
    }
    exits.is_public = binary_marks_at(binary, *attempt.addresses) & MARK_EXPORTED;
    if (!attempt.needs_evidence || (exits.has_balanced && !exits.is_unbalanced))
        give_verdicts(auditor, &flow, &exits);
    flow_deinit(&flow);
}

/* A shared library's entry point may be no more than the start of its code. */
static bool starts_process(struct binary *binary, const struct region *region)
{
    struct piece *piece = piece_create(binary, region);
    const struct row *last = piece_row_at(piece, AUDITED_DWARF, region->end - 1);
    bool is_marked = last && last->return_address.kind == RULE_UNDEFINED;

    piece_destroy(piece);
    return binary->is_program || is_marked;
}

void audit_process_start(struct auditor *auditor)
{
    const uint64_t *entry = &auditor->binary->file->entry;
    const struct region *region = binary_region_at(auditor->binary, *entry);

    if (region && starts_process(auditor->binary, region))
        audit(auditor, (struct attempt){entry, 1, .is_root = true});
}

void audit_region(struct auditor *auditor, const struct region *region)
{
    struct binary *binary = auditor->binary;
    struct attempt attempt = {&region->start, 1, .is_plt = region->code->is_plt};
    unsigned marks = *code_mark(region->code, region->start);

    if (binary->file->entry == region->start && starts_process(binary, region))
        return;
    /* With another row it may be a hook that is entered in a special way, or lie where an empty function
     * does. */
    attempt.needs_evidence = !attempt.is_plt && !region_has_entry_row(binary, region);
    if (!attempt.needs_evidence || marks & (MARK_CALLED | MARK_EXPORTED))
        audit(auditor, attempt);
}

void audit_orphan(struct auditor *auditor, const struct region *region)
{
    struct piece *piece = piece_create(auditor->binary, region);
    uint64_t first = region_first_instruction(region);
    const struct row *row = piece_row_at(piece, region->entry ? AUDITED_DWARF : AUDITED_SFRAME, first);
    struct attempt attempt = {&first, 1, .needs_evidence = true};

    if (!row)
        set_standing(region, MAX(piece->obstacle, STANDING_UNREADABLE));
    else if (row->is_signal_frame)
        set_standing(region, STANDING_SIGNAL_FRAME);
    else if (row_is_entry(auditor->binary, row, &attempt.pushed) && attempt.pushed > 0)
        audit(auditor, attempt);
    piece_destroy(piece);
}

void audit_entries(struct auditor *auditor, const uint64_t *addresses, size_t count)
{
    audit(auditor, (struct attempt){.addresses = addresses, .count = count});
}
