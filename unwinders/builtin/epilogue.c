#include "unwinders/builtin/epilogue.h"

enum restoration find_restoration(struct unwindiff_space *space, uint64_t pc, const struct rule *rule,
                                  int64_t deepest_offset)
{
    uint64_t restorable = space->roles.callee_saved | register_bit(space->roles.link);

    if (space->strict || !(restorable & register_bit(rule->column)))
        return NOT_RESTORED;

    const struct plan *rest = space_plan(space, pc, KEY_BY_CODE | KEY_INTERRUPTED);

    if (rest->has_rules && (rest->columns & column_bit(rule->column)))
        return NOT_RESTORED;
    if ((rest->has_rules && !rest->is_doubtful) || !space->arch->red_zone)
        return RESTORED;
    return rule->kind == RULE_OFFSET && rule->offset >= -deepest_offset ? LIKELY_RESTORED : NOT_RESTORED;
}
