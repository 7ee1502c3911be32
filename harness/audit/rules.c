#include "harness/audit/rules.h"

#include "harness/audit/expression.h"

/* For a term that is not the caller's value as it stands. */
static enum standing judge_other(const struct state *state, struct term term, unsigned number)
{
    uint64_t bit = register_bit(number);
    bool may_be_copy = term_is_loaded(term) && state->copied & bit;
    bool may_be_undone = term.is_remade && !term.is_stack && state->mixed & bit;

    if (((term.is_doubtful || may_be_copy) && state->moved & bit) ||
        (may_be_undone && !state_holds(state, number)))
        return STANDING_UNKNOWN_VALUE;
    return STANDING_REFUTED;
}

uint64_t changed_registers(const struct binary *binary, const struct state *state, bool is_certain)
{
    uint64_t changed = 0;

    for (uint64_t left = binary->preserved; left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);

        if (!is_callers(state->registers[number], number) &&
            (!is_certain || judge_other(state, state->registers[number], number) == STANDING_REFUTED))
            changed |= register_bit(number);
    }
    return changed;
}

/* A signal may overwrite what lies below the red zone. */
static bool is_below(const struct binary *binary, const struct state *state, struct term address,
                     int64_t reach)
{
    struct term sp = state->registers[arch_sp(binary->arch)];

    return terms_share_base(address, sp) && (int64_t)((uint64_t)sp.offset - address.offset) > reach;
}

/* What a rule gives for a register. `holder` has the value where the rule says that it is the same. */
static struct term term_by_rule(const struct rule_setting *setting, const struct rule *rule, uint64_t holder,
                                bool *is_popped)
{
    const struct binary *binary = setting->binary;

    if (rule->kind == RULE_SAME || rule->kind == RULE_REGISTER)
        return register_term(setting, rule->kind == RULE_SAME ? holder : rule->base);
    if (rule->kind != RULE_VALUE && rule->kind != RULE_ADDRESS)
        return doubtful_term(0);

    struct term term = rule_term(setting, rule);

    if (rule->kind == RULE_VALUE)
        return term;
    *is_popped |= is_below(binary, setting->state, term, binary->arch->red_zone);
    return state_load(binary, setting->state, term, binary->arch->word_size, false, 0);
}

static void note(struct row_standing *found, enum standing standing, unsigned column)
{
    found->standing = MAX(found->standing, standing);
    found->wrong |= standing == STANDING_REFUTED ? UINT64_C(1) << column : 0;
}

static bool has_usual_sp_rule(const struct rule *rule)
{
    return rule->kind == RULE_DEFAULT_SP ||
           (rule->kind == RULE_VALUE && !rule->operation_count && rule->base == BASE_CFA && !rule->offset);
}

/* Leaves in the setting the CFA that the other rules are judged by, so that a wrong CFA is one fault. */
static void judge_cfa(struct rule_setting *setting, const struct row *row, struct row_standing *found)
{
    const struct binary *binary = setting->binary;
    unsigned sp = arch_sp(binary->arch);
    bool is_popped = false;

    setting->cfa = doubtful_term(0);
    setting->cfa = term_by_rule(setting, &row->cfa, NO_REGISTER, &is_popped);
    if (!has_usual_sp_rule(&row->registers[sp])) {
        /* Such a row is written to lead elsewhere than to the caller, as that of longjmp is. */
        if (!terms_are_equal(term_by_rule(setting, &row->registers[sp], sp, &is_popped), true_cfa(binary)))
            note(found, STANDING_OTHER_CONTEXT, sp);
        return;
    }
    if (terms_are_equal(setting->cfa, true_cfa(binary)))
        return;
    note(found, judge_other(setting->state, setting->cfa, sp), sp);
    found->rests_on_moved_sp = term_is_moved(setting->cfa);
    setting->cfa = true_cfa(binary);
}

bool row_is_millicode(const struct binary *binary, const struct row *row)
{
    return binary->other_link != NO_REGISTER && row->return_register == binary->other_link;
}

uint64_t row_kept_columns(const struct binary *binary, const struct row *row)
{
    return binary->preserved | (row_is_millicode(binary, row) ? register_bit(binary->link) : 0);
}

struct row_standing judge_row(const struct binary *binary, const struct state *state, const struct row *row,
                              uint64_t address, uint64_t exempt)
{
    struct rule_setting setting = {binary, state, address, {0}};
    struct row_standing found = {.standing = STANDING_PROVED};
    unsigned pc = arch_pc(binary->arch);
    bool is_popped = false;

    if (row->is_signal_frame || row->return_address.kind == RULE_UNDEFINED)
        return (struct row_standing){.standing =
                                         row->is_signal_frame ? STANDING_SIGNAL_FRAME : STANDING_OUTERMOST};
    judge_cfa(&setting, row, &found);
    if (found.standing == STANDING_OTHER_CONTEXT)
        return found;

    struct term term = term_by_rule(&setting, &row->return_address, row->return_register, &is_popped);

    /* The function has put its return address away, and means to return to other code. */
    if (term_is_address(binary, term) && state->copied & register_bit(pc) && !state_holds(state, pc))
        note(&found, STANDING_OTHER_CONTEXT, pc);
    else if (!is_callers(term, pc))
        note(&found, judge_other(state, term, pc), pc);
    else if (term.is_signed != row->is_return_signed)
        note(&found, STANDING_REFUTED, COLUMN_SIGNING);
    for (uint64_t left = row_kept_columns(binary, row); left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);
        const struct rule *rule = &row->registers[number];

        if (rule->kind == RULE_UNDEFINED || rule->kind == RULE_UNTRACKED ||
            (rule->kind == RULE_SAME && exempt >> number & 1))
            continue;
        term = rule->kind == RULE_SAME ? state->registers[number]
                                       : term_by_rule(&setting, rule, number, &is_popped);

        /* Millicode may change the link register if its callers have put that away. */
        bool is_open = rule->kind == RULE_SAME ? number == binary->link : term.is_doubtful;

        if (!terms_are_equal(term, entry_term(number)))
            note(&found, is_open ? STANDING_UNKNOWN_VALUE : judge_other(state, term, number), number);
    }
    if (is_popped)
        note(&found, STANDING_POPPED_SLOT, 0);
    return found;
}

static uint64_t rule_inputs(const struct rule *rule, uint64_t holder)
{
    return rule->operation_count ? UINT64_MAX : register_bit(rule->kind == RULE_SAME ? holder : rule->base);
}

uint64_t row_inputs(const struct binary *binary, const struct row *row)
{
    unsigned sp = arch_sp(binary->arch);
    uint64_t inputs = register_bit(sp) | rule_inputs(&row->cfa, sp) |
                      rule_inputs(&row->return_address, row->return_register);

    for (uint64_t left = row_kept_columns(binary, row) | register_bit(sp); left; left &= left - 1)
        inputs |= rule_inputs(&row->registers[__builtin_ctzll(left)], __builtin_ctzll(left));
    return inputs;
}

static bool fits_offset(uint64_t offset)
{
    return offset + INT32_MAX <= UINT32_MAX - 1;
}

/* A register plus an offset that makes the term. `favourite` is tried first, then the frame pointer and SP.
 */
static struct location by_register(const struct binary *binary, const struct state *state, struct term term,
                                   uint64_t favourite)
{
    const struct arch *arch = binary->arch;
    uint64_t order[] = {register_bit(favourite), register_bit(arch_sp(arch)),
                        register_bit(arch_register_by_role(arch, ROLE_FRAME_POINTER)->number),
                        arch_callee_saved(arch), UINT64_MAX};

    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        for (uint64_t left = order[i] & arch_all_registers(arch); left; left &= left - 1) {
            struct term base = state->registers[__builtin_ctzll(left)];
            uint64_t offset = (uint64_t)term.offset - base.offset;

            if (terms_share_base(base, term) && fits_offset(offset))
                return (struct location){LOCATION_REGISTER, __builtin_ctzll(left), offset, 0};
        }
    }
    return (struct location){0};
}

static struct location in_slot(const struct binary *binary, const struct state *state,
                               const struct stack_slot *slot, bool may_use_cfa)
{
    uint64_t offset = (uint64_t)slot->address.offset - true_cfa(binary).offset;
    struct location location = by_register(binary, state, slot->address, NO_REGISTER);

    if (may_use_cfa && terms_share_base(slot->address, true_cfa(binary)) && fits_offset(offset))
        location = (struct location){LOCATION_SLOT, LOCATION_BASE_CFA, offset, 0};
    location.kind = location.kind ? LOCATION_SLOT : LOCATION_NOWHERE;
    return location;
}

static struct location locate_cfa(const struct binary *binary, const struct state *state,
                                  const struct row *row)
{
    struct location location =
        by_register(binary, state, true_cfa(binary), row->cfa.operation_count ? NO_REGISTER : row->cfa.base);

    for (const struct stack_slot *slot = state->slots;
         !location.kind && slot < state->slots + state->slot_count; slot++) {
        uint64_t addend = (uint64_t)true_cfa(binary).offset - slot->content.offset;

        if (terms_share_base(slot->content, true_cfa(binary)) && addend <= INT32_MAX) {
            location = in_slot(binary, state, slot, false);
            location.addend = location.kind ? addend : 0;
        }
    }
    return location;
}

/* Also gives the term that is there. */
static struct location locate_value(const struct binary *binary, const struct state *state, unsigned column,
                                    struct term *term)
{
    struct location location = {0};

    /* Of two slots the higher was written first, and a popped one serves only if no register does. */
    for (int64_t reach = 0; !location.kind; reach = binary->arch->red_zone) {
        for (const struct stack_slot *slot = state->slots; slot < state->slots + state->slot_count; slot++) {
            if (!is_callers(slot->content, column) || is_below(binary, state, slot->address, reach))
                continue;

            struct location other = in_slot(binary, state, slot, true);

            if (other.kind && (!location.kind || other.offset > location.offset)) {
                location = other;
                *term = slot->content;
            }
        }
        for (unsigned is_signed = 0; !location.kind && is_signed < 2; is_signed++) {
            *term = (struct term){.kind = TERM_ENTRY, .name = column, .is_signed = is_signed};
            location =
                by_register(binary, state, *term, column == arch_pc(binary->arch) ? binary->link : column);
        }
        if (reach == binary->arch->red_zone)
            break;
    }
    return location;
}

struct location locate(const struct binary *binary, const struct state *state, const struct row *row,
                       unsigned column)
{
    struct term term = {0};

    if (column == arch_sp(binary->arch))
        return locate_cfa(binary, state, row);
    if (column != COLUMN_SIGNING)
        return locate_value(binary, state, column, &term);
    return (struct location){.kind = LOCATION_REGISTER, .offset = !row->is_return_signed};
}

const struct rule *column_rule(const struct arch *arch, const struct row *row, unsigned column)
{
    return column == arch_sp(arch)   ? &row->cfa
           : column == arch_pc(arch) ? &row->return_address
                                     : &row->registers[column];
}

struct rule rule_of_location(const struct arch *arch, struct location location, unsigned column)
{
    uint64_t base = location.base == LOCATION_BASE_CFA ? BASE_CFA : location.base;

    if (location.kind == LOCATION_NOWHERE)
        return (struct rule){.kind = RULE_UNDEFINED};
    if (location.kind == LOCATION_SLOT && column == arch_sp(arch))
        return rule_of_loaded_sum(arch, RULE_VALUE, base, location.offset, location.addend);
    if (location.kind == LOCATION_SLOT)
        return (struct rule){.kind = RULE_ADDRESS, .base = base, .offset = location.offset};
    if (location.offset || column == arch_sp(arch))
        return (struct rule){.kind = RULE_VALUE, .base = base, .offset = location.offset};
    return base == column ? (struct rule){.kind = RULE_SAME}
                          : (struct rule){.kind = RULE_REGISTER, .base = base};
}
