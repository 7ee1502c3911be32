#include "unwinders/builtin/signal_frame.h"

void signal_frame_row(const struct unwindiff_space *space, const struct shape_match *trampoline,
                      struct row *row)
{
    const struct arch *arch = space->arch;
    const char *const *order = trampoline->shape->context_order;

    *row = (struct row){
        .cfa = {.kind = RULE_REGISTER, .base = space->roles.sp, .offset = trampoline->pushed},
        .return_column = space->roles.pc,
        .is_signal_frame = true,
    };
    for (size_t i = 0; order ? order[i] != NULL : i < arch->register_count; i++) {
        const struct arch_register *saved =
            order ? arch_register_by_name(arch, order[i]) : &arch->registers[i];

        if (saved) {
            int64_t offset = trampoline->shape->context_offset + (order ? i : saved->perf) * arch->word_size;

            row_set_rule(row, saved->number, (struct rule){.kind = RULE_OFFSET, .offset = offset});
        }
    }
}

/* Returns false unless the return address is saved at a constant distance from SP. */
static bool find_return_slot(const struct unwindiff_space *space, const struct row *row, uint64_t *distance)
{
    const struct rule *rule = &row->rules[row->return_column];

    if (rule->kind == RULE_AT_REGISTER) {
        *distance = rule->offset;
        return rule->base == space->roles.sp;
    }
    *distance = (uint64_t)row->cfa.offset + rule->offset;
    return rule->kind == RULE_OFFSET && row->cfa.kind == RULE_REGISTER && row->cfa.base == space->roles.sp;
}

bool signal_frame_agrees(const struct unwindiff_space *space, const struct shape_match *trampoline,
                         const struct row *row)
{
    uint64_t needed = space->roles.callee_saved | column_bit(row->return_column);
    uint64_t stated, real;
    struct row layout;

    if (!row->is_signal_frame || (row->columns & needed) != needed)
        return false;
    signal_frame_row(space, trampoline, &layout);
    return trampoline->shape->yields_to_cfi || !find_return_slot(space, row, &stated) ||
           !find_return_slot(space, &layout, &real) || stated == real;
}
