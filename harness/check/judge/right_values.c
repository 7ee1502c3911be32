#include "harness/check/judge/right_values.h"

static bool innermost_frame_is_right(const struct stack *answer, const struct stack *reference)
{
    const struct frame *claimed = &answer->frames[0], *wanted = &reference->frames[0];

    if (answer->status != STACK_ANSWERED || reference->status != STACK_ANSWERED || !answer->count ||
        !reference->count)
        return false;
    return claimed->pc == wanted->pc && (!claimed->has_sp || !wanted->has_sp || claimed->sp == wanted->sp);
}

static void count_registers(const struct frame *claimed, const struct frame *wanted, uint64_t callee_saved,
                            struct right_values *values)
{
    for (uint64_t left = claimed->registers.known & wanted->registers.known & callee_saved; left;
         left &= left - 1) {
        unsigned number = __builtin_ctzll(left);

        if (claimed->registers.value[number] == wanted->registers.value[number])
            values->registers++;
        else
            values->wrong_registers++;
    }
}

struct right_values right_values_count(const struct walk_setting *setting, const struct verdict *verdict)
{
    const struct stack *answer = setting->answer, *reference = setting->reference;
    uint64_t callee_saved = arch_callee_saved(setting->sample->arch);

    if (!innermost_frame_is_right(answer, reference))
        return (struct right_values){0};

    struct right_values values = {.frames = 1 + verdict->frames_checked,
                                  .stack_pointers = verdict->stack_pointers_checked};

    for (size_t index = 1; index < values.frames; index++)
        if (reference->frames[index].kind != FRAME_TRAMPOLINE)
            count_registers(&answer->frames[index], &reference->frames[index], callee_saved, &values);
    return values;
}
