#include "harness/check/judge/walk.h"

#include "harness/check/judge/format_limits.h"
#include "harness/check/judge/row_step.h"

static enum cause cause_of_no_row(const struct module *module)
{
    if (module && module->layout.kind == MODULE_MISSING)
        return CAUSE_MISSING_MODULE;
    return module && module->layout.kind == MODULE_ANONYMOUS ? CAUSE_JIT : CAUSE_NO_CFI;
}

/* A slot below SP is harmless if its register has the caller's value again, and live if it has not. */
static bool is_popped(const struct walk *walk, unsigned number)
{
    const struct sample *sample = walk->setting->sample;
    bool is_pc = number == arch_pc(sample->arch);
    uint64_t column = is_pc ? walk->row->return_register : number;
    uint64_t wanted;

    if (column >= MAX_REGISTERS || column == arch_pc(sample->arch) || column == arch_sp(sample->arch))
        return false;
    if (!frame_value(sample->arch, walk->setting->reference, walk->frame + 1, number, &wanted))
        return true;

    uint64_t bits = walk->registers[column].bits;

    return (is_pc ? plain_address(sample, bits) : bits) == wanted;
}

static guint hash_place(gconstpointer place)
{
    return g_int64_hash(&((const struct code_place *)place)->address);
}

static gboolean places_are_equal(gconstpointer one, gconstpointer other)
{
    const struct code_place *left = one, *right = other;

    return left->file == right->file && left->address == right->address;
}

GHashTable *bare_places_new(void)
{
    return g_hash_table_new_full(hash_place, places_are_equal, g_free, NULL);
}

static enum table_kind table_of_method(enum frame_method method)
{
    if (method == METHOD_EHABI)
        return TABLES_EHABI;
    return method == METHOD_SFRAME ? TABLES_SFRAME : TABLES_DWARF;
}

/*
 * The strict unwinder's stack from the walk's fresh start on, if it has the reference's pcs up to the next
 * frame, and from the walk's own kinds of table.
 */
static const struct stack *ask_strict_unwinder(const struct walk *walk)
{
    const struct walk_setting *setting = walk->setting;
    size_t start = walk->fresh_start, last = walk->frame + 1;

    if (!setting->unwind_strictly || !(setting->tables & TABLES_DWARF) ||
        (!walk->row && g_hash_table_contains(setting->bare_places, &walk->place)))
        return NULL;

    const struct stack *strict = setting->unwind_strictly(setting->strict_data, setting->sample, start);

    if (!strict)
        return NULL;
    if (!walk->row && walk->place.file && start + strict->count == last &&
        g_str_equal(strict->stop, "no-cfi") &&
        (strict->count == 1 ||
         strict->frames[strict->count - 1].pc == setting->reference->frames[walk->frame].pc))
        g_hash_table_add(setting->bare_places, g_memdup2(&walk->place, sizeof walk->place));
    if (start + strict->count <= last)
        return NULL;
    for (size_t i = start + 1; i <= last; i++)
        if (strict->frames[i - start].pc != setting->reference->frames[i].pc ||
            !(setting->tables & table_of_method(strict->frames[i - start].method)))
            return NULL;
    return strict;
}

/* Where libdw's row fails, a second reading of the same CFI may show that the row was libdw's own doing. */
static void cross_check_value(const struct walk *walk, unsigned number, uint64_t wanted, struct value *value)
{
    const struct arch *arch = walk->setting->sample->arch;
    const struct stack *strict = value->lost_at >= walk->fresh_start ? ask_strict_unwinder(walk) : NULL;
    uint64_t bits;

    if (!strict)
        return;
    if (frame_value(arch, strict, walk->frame + 1 - walk->fresh_start, number, &bits))
        *value = bits == wanted ? held(wanted) : *value;
    else if (value->lost_at == walk->frame && walk->row &&
             walk->row->registers[number].kind == RULE_SAME_OR_UNDEFINED)
        value->is_undefined = true;
}

/* For a value that the reference lacks, of a row that libdw cannot read. */
static void take_from_strict_unwinder(const struct walk *walk, unsigned number, struct value *value)
{
    const struct stack *strict =
        walk->frame + 1 < walk->setting->reference->count ? ask_strict_unwinder(walk) : NULL;
    uint64_t bits;

    if (frame_value(walk->setting->sample->arch, strict, walk->frame + 1 - walk->fresh_start, number, &bits))
        *value = held(bits);
}

/* Holds a computed value against the reference's, and settles why it is lost if it is. */
static void settle(const struct walk *walk, unsigned number, bool frame_is_misplaced, struct value *value)
{
    const struct walk_setting *setting = walk->setting;
    const struct arch *arch = setting->sample->arch;
    enum cause contradicted = setting->reference_is_true ? CAUSE_BAD_CFI : CAUSE_UNKNOWN;
    uint64_t wanted;
    bool is_known = frame_value(arch, setting->reference, walk->frame + 1, number, &wanted);

    if (frame_is_misplaced && is_lost_here(walk, value, SAMPLE_CAUSES))
        *value = lost(contradicted, walk->frame);
    if (is_lost_here(walk, value, CAUSE_BIT(CAUSE_RED_ZONE)) && is_popped(walk, number))
        value->lost = CAUSE_POPPED_SLOT;
    if (!is_known) {
        if (number == arch_sp(arch) && is_lost_here(walk, value, CFI_CAUSES) && !value->is_scratch)
            take_from_strict_unwinder(walk, number, value);
        return;
    }
    if (!value->lost && value->bits != wanted)
        *value = lost(contradicted, walk->frame);
    if (setting->sees_all_memory && value->lost != CAUSE_MISSING_MODULE &&
        cause_is_in(value->lost, SAMPLE_CAUSES))
        *value = (struct value){.bits = wanted, .is_unseen = true};
    if (cause_is_in(value->lost, CFI_CAUSES | CAUSE_BIT(CAUSE_UNKNOWN)) && !value->is_scratch)
        cross_check_value(walk, number, wanted, value);
}

/* Before a step, takes up what is known of the present frame by other means than the CFI. */
static void regain(struct walk *walk)
{
    const struct walk_setting *setting = walk->setting;
    const struct arch *arch = setting->sample->arch;
    /* A signal frame holds every register, so whoever crossed one without CFI has them all. */
    bool crossed_signal = walk->frame && !walk->row && walk->pc_is_exact &&
                          setting->reference->frames[walk->frame].kind == FRAME_INTERRUPTED;
    bool was_cut_off = walk_needed(walk)->lost, knows_all = true;

    for (size_t i = 0; i < arch->register_count; i++) {
        unsigned number = arch->registers[i].number;
        uint64_t wanted, claimed;

        if (!walk->registers[number].lost ||
            !frame_value(arch, setting->reference, walk->frame, number, &wanted))
            continue;
        if (crossed_signal || number == arch_pc(arch) ||
            (frame_value(arch, setting->answer, walk->frame, number, &claimed) && claimed == wanted))
            walk->registers[number] = held(wanted);
        else
            knows_all = false;
    }
    if (was_cut_off && knows_all)
        walk->fresh_start = walk->frame;
}

/* Whether the answer has the reference's next frame, and not just its pc by chance. */
static bool answer_proves_next_frame(const struct walk *walk)
{
    const struct stack *answer = walk->setting->answer, *reference = walk->setting->reference;
    size_t next = walk->frame + 1;

    if (!answer || next >= answer->count || next >= reference->count ||
        answer->frames[next].pc != reference->frames[next].pc)
        return false;
    if (answer->frames[next].has_sp && reference->frames[next].has_sp)
        return answer->frames[next].sp == reference->frames[next].sp;
    /* In a recursion it may be another frame's. A wrong row may also happen to find a copy of it. */
    for (size_t i = 0; i < reference->count; i++)
        if (i != next && reference->frames[i].pc == reference->frames[next].pc)
            return false;
    return !ask_strict_unwinder(walk);
}

/*
 * An unwinder that finds the next frame had whatever the row needs for that, even if it claims no SP and no
 * registers. Returns whether that brings a lost register back.
 */
static bool regain_by_next_pc(struct walk *walk, const struct value *pc)
{
    const struct walk_setting *setting = walk->setting;
    const struct arch *arch = setting->sample->arch;
    uint64_t wanted, claimed;
    bool has_regained = false;

    if (!pc->lost || !walk->missed || !answer_proves_next_frame(walk))
        return false;
    for (uint64_t left = walk->missed; left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);

        if (frame_value(arch, setting->reference, walk->frame, number, &wanted) &&
            !frame_value(arch, setting->answer, walk->frame, number, &claimed)) {
            walk->registers[number] = held(wanted);
            has_regained = true;
        }
    }
    return has_regained;
}

/* Where every frame saves SP in a slot, a wrong CFA would pass for a slot that the sample lacks. */
static struct value sp_by_row(const struct walk *walk, struct value sp)
{
    const struct arch *arch = walk->setting->sample->arch;

    if (!arch->default_row.sp_needs_rule || !is_lost_here(walk, &sp, SAMPLE_CAUSES) || !walk->row ||
        walk->row->is_signal_frame || walk->cfa.lost)
        return sp;
    return held(arch_word(arch, walk->cfa.bits + arch->default_row.sp_from_cfa));
}

/* Whether the row gives a caller's SP that is not the reference's or, where that has none, cannot be one. */
static bool is_misplaced(const struct walk *walk, const struct frame *caller, const struct value *cfa)
{
    const struct value *sp = &walk->registers[arch_sp(walk->setting->sample->arch)];

    if (caller && caller->has_sp)
        return !cfa->lost && cfa->bits != caller->sp;
    if (walk->setting->reference_is_true || !walk->row || walk->row->is_signal_frame || sp->lost)
        return false;
    if (!cfa->lost)
        return cfa->bits - sp->bits > MAX_FRAME_SIZE;
    return walk->slot_count > 0 && walk->slots[0].value.lost == CAUSE_DUMP_LIMIT &&
           walk->slots[0].address - sp->bits > MAX_FRAME_SIZE;
}

/* After a step. A row that gives the right SP by a rule of its own may put its CFA anywhere. */
static uint64_t find_false_cfa(const struct walk *walk, const struct frame *caller)
{
    const struct arch *arch = walk->setting->sample->arch;

    if (!walk->setting->reference_is_true || !walk->row || walk->cfa.lost || !caller || !caller->has_sp)
        return 0;

    bool is_wrong = walk->registers[arch_sp(arch)].lost == CAUSE_BAD_CFI ||
                    walk->row->registers[arch_sp(arch)].kind == RULE_SAME;

    return is_wrong && walk->cfa.bits + arch->default_row.sp_from_cfa != caller->sp ? walk->cfa.bits : 0;
}

/*
 * The reference has no link register for a caller, but the caller of millicode may count on it. A saved value
 * that is neither the register's own nor that caller's return address is the fault of the millicode's row.
 */
static void settle_saved_link(const struct walk *walk, struct value *next)
{
    const struct walk_setting *setting = walk->setting;
    const struct arch *arch = setting->sample->arch;
    uint64_t wanted;

    if (!setting->reference_is_true || !row_saves_callers_link(walk->row, arch) ||
        !frame_value(arch, setting->reference, walk->frame + 2, arch_pc(arch), &wanted))
        return;

    unsigned link = arch_register_by_role(arch, ROLE_LINK)->number;

    if (!next[link].lost && next[link].bits != walk->registers[link].bits &&
        plain_address(setting->sample, next[link].bits) != wanted)
        next[link] = lost(CAUSE_BAD_CFI, walk->frame);
}

/*
 * A call destroys the register that it links. Where the row is wrong to find the return address there, the
 * call may have linked another, and the caller is not to blame for counting on this one.
 */
static void doubt_link(const struct walk *walk, struct value *next)
{
    const struct row *row = walk->row;

    if (row && row->return_register < MAX_REGISTERS && rule_keeps_value(&row->return_address) &&
        is_lost_here(walk, &next[arch_pc(walk->setting->sample->arch)], CAUSE_BIT(CAUSE_BAD_CFI)))
        next[row->return_register].is_undefined = false;
}

/*
 * Two faults of a callee's row show only in this step: a CFA that the reference could not check, and the lack
 * of a mark that the caller was interrupted, without which the caller's row is that of another instruction.
 */
static bool inherits_fault(const struct walk *walk, const struct value *next)
{
    const struct arch *arch = walk->setting->sample->arch;
    const struct frame *frame = &walk->setting->reference->frames[walk->frame];
    const struct arch_register *base = row_cfa_base(walk->row, arch);

    if (walk->frame == 0 || !walk->setting->reference_is_true)
        return false;
    if (frame->kind == FRAME_INTERRUPTED)
        return !walk->pc_is_exact;
    return !frame->has_sp && base && base->role == ROLE_STACK_POINTER &&
           is_lost_here(walk, &next[arch_sp(arch)], CAUSE_BIT(CAUSE_BAD_CFI));
}

static void blame_callee(const struct walk *walk, struct value *next)
{
    for (unsigned number = 0; number < MAX_REGISTERS; number++) {
        if (is_lost_here(walk, &next[number], CAUSE_BIT(CAUSE_BAD_CFI)) && !next[number].is_undefined)
            next[number].lost_at--;
    }
}

void walk_start(struct walk *walk, const struct walk_setting *setting)
{
    const struct registers *sampled = &setting->sample->snapshot.registers;

    walk->setting = setting;
    walk->frame = walk->fresh_start = 0;
    walk->pc_is_exact = true;
    walk->row = NULL;
    walk->slot_count = 0;
    walk->false_cfa = walk->earlier_false_cfa = 0;
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        walk->registers[number] =
            registers_has(sampled, number) ? held(sampled->value[number]) : lost(CAUSE_DUMP_LIMIT, 0);
}

void walk_step(struct walk *walk)
{
    const struct walk_setting *setting = walk->setting;
    const struct arch *arch = setting->sample->arch;
    const struct frame *frame = &setting->reference->frames[walk->frame];
    const struct frame *caller = walk->frame + 1 < setting->reference->count ? frame + 1 : NULL;
    /* A return address may lie just past its function (DWARF 5, section 6.4.4). A trampoline's does not. */
    uint64_t address = frame->pc - !(walk->pc_is_exact || frame->kind == FRAME_TRAMPOLINE);
    const struct module *module = address_space_find(setting->sample->space, address);
    struct value next[MAX_REGISTERS];

    regain(walk);
    walk->slot_count = 0;
    walk->place =
        module ? (struct code_place){module->file, address - module->layout.bias} : (struct code_place){0};
    walk->row = rows_find(setting->rows, setting->tables, arch, module, address);
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        next[number] = lost(cause_of_no_row(module), walk->frame);
    if (walk->row) {
        do
            apply_row(walk, module->layout.bias, next);
        while (regain_by_next_pc(walk, &next[arch_pc(arch)]));
    }

    struct value row_sp = sp_by_row(walk, next[arch_sp(arch)]);
    bool frame_is_misplaced = is_misplaced(walk, caller, &row_sp);

    for (size_t i = 0; i < arch->register_count; i++)
        settle(walk, arch->registers[i].number, frame_is_misplaced, &next[arch->registers[i].number]);
    settle_saved_link(walk, next);
    doubt_link(walk, next);
    if (walk->row)
        apply_format_limits(walk, row_sp, next);
    if (inherits_fault(walk, next))
        blame_callee(walk, next);
    memcpy(walk->registers, next, sizeof next);
    walk->earlier_false_cfa = walk->false_cfa;
    walk->false_cfa = find_false_cfa(walk, caller);
    /* Only DWARF can mark every signal frame. */
    walk->pc_is_exact = walk->row && (walk->row->is_signal_frame || walk->row->kind == TABLES_DWARF)
                            ? walk->row->is_signal_frame
                            : caller && caller->kind == FRAME_INTERRUPTED;
    walk->frame++;
}

void walk_to(struct walk *walk, const struct walk_setting *setting, size_t frame)
{
    walk_start(walk, setting);
    while (walk->frame < frame)
        walk_step(walk);
}

const struct value *walk_needed(const struct walk *walk)
{
    const struct value *pc = &walk->registers[arch_pc(walk->setting->sample->arch)];
    const struct value *sp = &walk->registers[arch_sp(walk->setting->sample->arch)];

    return pc->lost || !sp->lost ? pc : sp;
}
