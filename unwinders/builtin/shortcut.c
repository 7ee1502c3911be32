#include "unwinders/builtin/shortcut.h"

#include "unwinders/builtin/dwarf_constants.h"

static void shorten(const struct arch *arch, struct rule *rule, const struct cfi_section *section)
{
    if (rule->kind != RULE_EXPRESSION && rule->kind != RULE_VAL_EXPRESSION)
        return;

    struct cursor code = cfi_section_part(section, rule->offset, rule->offset + rule->length);
    uint8_t opcode = cursor_u8(&code);
    int64_t offset = cursor_sleb128(&code);
    bool is_load = rule->kind == RULE_EXPRESSION || cursor_u8(&code) == DW_OP_deref;

    if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31 && is_load && cursor_ok(&code) && !cursor_left(&code))
        *rule = (struct rule){.kind = RULE_AT_REGISTER,
                              .column = rule->column,
                              .base = arch_number_of_dwarf(arch, opcode - DW_OP_breg0),
                              .offset = offset};
}

void shorten_expressions(const struct arch *arch, struct row *row, const struct cfi_section *section)
{
    shorten(arch, &row->cfa, section);
    for (uint64_t left = row->columns; left; left &= left - 1)
        shorten(arch, &row->rules[__builtin_ctzll(left)], section);
}

static bool is_small(int64_t offset)
{
    return offset == (int32_t)offset;
}

static enum shortcut_kind kind_of_cfa(const struct register_roles *roles, const struct plan *plan)
{
    const struct rule *cfa = &plan->cfa;

    if (!is_small(cfa->offset))
        return SHORTCUT_NONE;
    if (cfa->kind == RULE_AT_REGISTER && cfa->base == roles->frame_pointer && plan->key == KEY_RETURN)
        return SHORTCUT_REALIGNED;
    if (cfa->kind != RULE_REGISTER)
        return SHORTCUT_NONE;
    if (cfa->base == roles->sp || cfa->base == roles->frame_pointer)
        return SHORTCUT_PLAIN;
    return roles->callee_saved & register_bit(cfa->base) ? SHORTCUT_OTHER_REGISTER : SHORTCUT_NONE;
}

static bool is_slot(const struct rule *rule)
{
    return rule->kind == RULE_OFFSET && is_small(rule->offset);
}

/* Returns false if some rule does not show how low its slot lies, and so whether that has been popped. */
static bool find_lowest_slot(const struct plan *plan, int64_t *lowest)
{
    bool is_known = true;

    *lowest = 0;
    for (const struct rule *rule = plan->rules; rule < plan->rules + plan->rule_count; rule++) {
        if (is_slot(rule))
            *lowest = rule->offset < *lowest ? rule->offset : *lowest;
        else
            is_known &= rule->kind <= RULE_SAME_VALUE;
    }
    return is_known;
}

static bool take_frame_pointer_rule(const struct register_roles *roles, const struct rule *rule,
                                    struct shortcut *shortcut)
{
    shortcut->saves_frame_pointer = rule && rule->kind != RULE_SAME_VALUE;
    shortcut->frame_pointer_offset = shortcut->saves_frame_pointer ? rule->offset : shortcut->return_offset;
    if (shortcut->kind == SHORTCUT_REALIGNED)
        return rule && rule->kind == RULE_AT_REGISTER && rule->base == roles->frame_pointer &&
               rule->offset == 0;
    return !shortcut->saves_frame_pointer || (is_slot(rule) && rule->offset <= shortcut->return_offset);
}

struct shortcut shortcut_of(const struct unwindiff_space *space, const struct plan *plan)
{
    static const struct shortcut none = {.kind = SHORTCUT_NONE};
    const struct register_roles *roles = &space->roles;
    const struct rule *return_rule = plan_rule(plan, plan->return_column);
    const struct rule *frame_pointer_rule = plan_rule(plan, roles->frame_pointer);
    int64_t lowest;
    bool has_only_slots = find_lowest_slot(plan, &lowest);
    struct shortcut shortcut = {
        .kind = kind_of_cfa(roles, plan),
        .method = plan->method,
        .cfa_from_frame_pointer = plan->cfa.base == roles->frame_pointer,
        .cfa_offset = plan->cfa.offset,
        .is_return_signed = plan->is_return_signed,
    };

    /* The fast path reads words as the host does, and takes the CFA for the caller's SP. */
    if (space->arch->is_big_endian != HOST_IS_BIG_ENDIAN || plan->sp_from_cfa)
        return none;
    if ((plan->key & KEY_BY_CODE) || plan->is_signal_frame ||
        (plan->key == KEY_INTERRUPTED && !has_only_slots) || (plan->columns & column_bit(roles->sp)) ||
        (plan->return_column != roles->pc &&
         (roles->link == NO_REGISTER || plan->return_column != roles->link)))
        return none;
    if (!return_rule) {
        bool is_leaf = plan->key == KEY_INTERRUPTED && plan->return_column == roles->link &&
                       !frame_pointer_rule && shortcut.kind == SHORTCUT_PLAIN &&
                       !shortcut.cfa_from_frame_pointer && plan->cfa.offset + lowest >= 0;

        shortcut.kind = is_leaf ? SHORTCUT_LEAF : SHORTCUT_NONE;
        return shortcut;
    }
    if (!is_slot(return_rule) || return_rule->offset >= 0)
        return none;
    shortcut.suits_any_pc = shortcut.kind == SHORTCUT_PLAIN && has_only_slots &&
                            (shortcut.cfa_from_frame_pointer || plan->cfa.offset + lowest >= 0);
    shortcut.return_offset = return_rule->offset;
    shortcut.slots_below_return = return_rule->offset - lowest;
    return take_frame_pointer_rule(roles, frame_pointer_rule, &shortcut) ? shortcut : none;
}
