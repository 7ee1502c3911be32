#include "unwinders/builtin/shortcut.h"

#include "unwinders/builtin/dwarf_constants.h"

static void shorten(struct rule *rule, const struct cfi_section *section)
{
    if (rule->kind != RULE_EXPRESSION && rule->kind != RULE_VAL_EXPRESSION)
        return;

    struct cursor code = cfi_section_part(section, rule->offset, rule->offset + rule->length);
    uint8_t opcode = cursor_u8(&code);
    int64_t offset = cursor_sleb128(&code);
    bool is_load = rule->kind == RULE_EXPRESSION || cursor_u8(&code) == DW_OP_deref;

    if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31 && is_load && cursor_ok(&code) && !cursor_left(&code))
        *rule = (struct rule){
            .kind = RULE_AT_REGISTER, .column = rule->column, .base = opcode - DW_OP_breg0, .offset = offset};
}

void shorten_expressions(struct row *row, const struct cfi_section *section)
{
    shorten(&row->cfa, section);
    for (uint64_t left = row->columns; left; left &= left - 1)
        shorten(&row->rules[__builtin_ctzll(left)], section);
}

static bool is_small(int64_t offset)
{
    return offset == (int32_t)offset;
}

static bool take_rule(const struct register_roles *roles, const struct plan *plan, const struct rule *rule,
                      struct shortcut *shortcut)
{
    bool is_slot = rule->kind == RULE_OFFSET && is_small(rule->offset);

    if (is_slot && rule->offset < shortcut->lowest_offset)
        shortcut->lowest_offset = rule->offset;
    if (rule->column == plan->return_column) {
        shortcut->return_offset = rule->offset;
        shortcut->return_in_register = false;
        return is_slot;
    }
    if (rule->column == roles->frame_pointer && rule->kind != RULE_SAME_VALUE) {
        shortcut->saves_frame_pointer = true;
        shortcut->frame_pointer_offset = rule->offset;
        shortcut->frame_pointer_is_link =
            rule->kind == RULE_AT_REGISTER && rule->base == roles->frame_pointer && rule->offset == 0;
        return is_slot || (shortcut->frame_pointer_is_link && plan->key == KEY_RETURN);
    }
    /* At an exact pc any slot may have been popped, which the fast path can tell from offsets alone. */
    return rule->column != roles->sp && (plan->key == KEY_RETURN || is_slot || rule->kind <= RULE_SAME_VALUE);
}

struct shortcut shortcut_of(const struct register_roles *roles, const struct plan *plan)
{
    const struct rule *cfa = &plan->cfa;
    struct shortcut shortcut = {
        .cfa_from_frame_pointer = cfa->base == roles->frame_pointer,
        .cfa_is_saved = cfa->kind == RULE_AT_REGISTER,
        .cfa_offset = cfa->offset,
        .return_in_register = true,
    };
    bool is_simple = plan->method == UNWINDIFF_METHOD_CFI && !plan->is_signal_frame && !plan->is_doubtful &&
                     plan->return_column != roles->sp && plan->return_column != roles->frame_pointer &&
                     (cfa->kind == RULE_REGISTER || cfa->kind == RULE_AT_REGISTER) && is_small(cfa->offset) &&
                     (cfa->base == roles->sp || shortcut.cfa_from_frame_pointer);

    for (size_t i = 0; is_simple && i < plan->rule_count; i++)
        is_simple = take_rule(roles, plan, &plan->rules[i], &shortcut);
    if (shortcut.return_in_register)
        is_simple &=
            plan->key == KEY_INTERRUPTED && roles->link != NO_REGISTER && plan->return_column == roles->link;
    shortcut.kind = is_simple ? SHORTCUT_STEP : SHORTCUT_NONE;
    return shortcut;
}
