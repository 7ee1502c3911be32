#include "unwinders/builtin/fast_path.h"

/* The loop is compiled once for each word size, with its state in registers. */
#define INLINE __attribute__((always_inline)) static inline
#define rarely(condition) __builtin_expect(!!(condition), 0)

/* The stack that was copied. */
struct window {
    uint64_t address;
    uint64_t word_count; /* the number of addresses at which a whole word starts */
    const uint8_t *bytes;
};

/* Where the run began, for a step that needs a register which the fast path does not follow. */
struct origin {
    struct walk *walk;
    const struct unwindiff_frame *frame;
    const struct plan *plan;
    uint64_t known;
    const uint64_t *values;
};

struct run {
    struct window window;
    const struct plan *plan;
    struct unwindiff_frame *frame; /* the last one */
    uint64_t sp, frame_pointer;
};

INLINE uint64_t word_at(const struct window *window, uint64_t offset, unsigned word_size)
{
    uint64_t value = 0;

    memcpy(&value, window->bytes + offset, word_size);
    return value;
}

/* Finds a callee-saved register's value in a frame: the nearest callee that has a rule for it saved it. */
static bool recover_register(const struct origin *origin, const struct unwindiff_frame *frame,
                             unsigned number, uint64_t *value)
{
    for (; frame > origin->frame; frame--) {
        const struct unwindiff_frame *callee = frame - 1;

        const struct plan *plan =
            callee == origin->frame ? origin->plan : space_plan(origin->walk->space, callee->pc, KEY_RETURN);

        if (plan->columns & column_bit(number)) {
            const struct rule *rule = plan_rule(plan, number);

            return rule->kind == RULE_OFFSET && walk_read_word(origin->walk, frame->sp + rule->offset, value);
        }
    }
    if (!(origin->known & register_bit(number)))
        return false;
    *value = arch_word(origin->walk->space->arch, origin->values[number]);
    return true;
}

/*
 * Finds the CFA, and the offset of the saved frame pointer, for the kinds of shortcut that are less common.
 */
INLINE bool find_unusual_cfa(const struct origin *origin, const struct run *run, unsigned word_size,
                             uint64_t *cfa, int64_t *frame_pointer_offset)
{
    const struct shortcut *shortcut = &run->plan->shortcut;
    uint64_t base;

    if (shortcut->kind == SHORTCUT_OTHER_REGISTER) {
        if (!recover_register(origin, run->frame, run->plan->cfa.base, &base))
            return false;
        *cfa = base + shortcut->cfa_offset;
        return true;
    }

    uint64_t slot = run->frame_pointer + shortcut->cfa_offset - run->window.address;

    if (shortcut->kind != SHORTCUT_REALIGNED || slot >= run->window.word_count ||
        run->frame_pointer - run->window.address >= run->window.word_count)
        return false;
    *cfa = word_at(&run->window, slot, word_size);
    *frame_pointer_offset = run->frame_pointer - *cfa;
    return true;
}

/* Looks up the caller's plan, and notes it in the callee's for next time. */
static const struct plan *look_up_caller(struct unwindiff_space *space, const struct plan *callee,
                                         uint64_t pc)
{
    const struct plan *caller = space_plan(space, pc, KEY_RETURN);
    struct shortcut *shortcut =
        (struct shortcut *)&callee->shortcut; /* a plan with a shortcut is in the cache */

    if (!caller->is_plausible || caller->is_trampoline)
        return NULL;
    shortcut->last_return_address = pc;
    shortcut->last_caller = caller;
    return caller;
}

INLINE bool arrive(struct walk *walk, struct run *run, uint64_t pc, uint64_t cfa, unsigned word_size)
{
    const struct shortcut *shortcut = &run->plan->shortcut;
    const struct plan *caller = shortcut->last_caller;

    if (word_size == 4 && rarely(cfa > UINT32_MAX))
        return false;
    if (word_size == 8 && shortcut->is_return_signed)
        pc &= walk_address_mask(walk);
    if (rarely(pc != shortcut->last_return_address))
        caller = look_up_caller(walk->space, run->plan, pc);
    if (rarely(!caller))
        return false;
    run->frame++;
    run->frame->pc = pc;
    run->frame->sp = cfa;
    run->frame->has_sp = true;
    run->frame->kind = UNWINDIFF_KIND_RETURN;
    run->frame->method = shortcut->method;
    run->plan = caller;
    run->sp = cfa;
    return true;
}

/* Returns false, with nothing changed, where it cannot take the step. */
INLINE bool take_shortcut(const struct origin *origin, struct run *run, unsigned word_size,
                          bool *is_past_dump)
{
    const struct shortcut *shortcut = &run->plan->shortcut;
    uint64_t cfa = (shortcut->cfa_from_frame_pointer ? run->frame_pointer : run->sp) + shortcut->cfa_offset;
    int64_t frame_pointer_offset = shortcut->frame_pointer_offset;

    if (shortcut->kind != SHORTCUT_PLAIN &&
        !find_unusual_cfa(origin, run, word_size, &cfa, &frame_pointer_offset))
        return false;

    uint64_t return_slot = cfa + shortcut->return_offset;

    /*
     * No slot lies below SP. So none was popped, SP grows, and the saved frame pointer is in the window too.
     */
    if (rarely(return_slot < run->sp || return_slot - run->sp < shortcut->slots_below_return))
        return false;
    if (rarely(return_slot - run->window.address >= run->window.word_count)) {
        *is_past_dump = word_size == 8 || return_slot <= UINT32_MAX;
        return false;
    }

    uint64_t pc = word_at(&run->window, return_slot - run->window.address, word_size);
    uint64_t saved = word_at(&run->window, cfa + frame_pointer_offset - run->window.address, word_size);

    if (!arrive(origin->walk, run, pc, cfa, word_size))
        return false;
    run->frame_pointer = shortcut->saves_frame_pointer ? saved : run->frame_pointer;
    return true;
}

INLINE const struct plan *run_shortcuts(const struct origin *origin, struct unwindiff_stack *stack,
                                        const struct plan *plan, unsigned word_size)
{
    struct walk *walk = origin->walk;
    const struct register_roles *roles = &walk->space->roles;
    const struct unwindiff_memory *range = walk->sample->memory;
    const struct unwindiff_frame *last_place = &stack->frames[stack->capacity - 1];
    uint64_t word_mask = UINT64_MAX >> (64 - 8 * word_size);
    struct run run = {
        .window = {range->address, range->size >= word_size ? range->size - word_size + 1 : 0, range->bytes},
        .plan = plan,
        .frame = &stack->frames[stack->count - 1],
        .sp = origin->frame->sp,
        .frame_pointer = origin->values[roles->frame_pointer] & word_mask,
    };
    bool is_past_dump = false;

    if (run.sp - range->address > range->size)
        return plan;
    if (plan->shortcut.kind == SHORTCUT_LEAF && run.frame < last_place &&
        (origin->known & register_bit(roles->link)))
        arrive(walk, &run, origin->values[roles->link] & word_mask, run.sp + plan->shortcut.cfa_offset,
               word_size);
    while (run.frame < last_place && take_shortcut(origin, &run, word_size, &is_past_dump))
        continue;
    stack->count = run.frame + 1 - stack->frames;
    if (is_past_dump && walk->sample->memory_count == 1) {
        walk_fail(walk, UNWINDIFF_STOP_DUMP_LIMIT, "");
        return NULL;
    }
    return run.plan;
}

const struct plan *fast_path_run(struct walk *walk, struct unwindiff_stack *stack, const struct plan *plan,
                                 uint64_t known, const uint64_t *values)
{
    const struct register_roles *roles = &walk->space->roles;
    struct origin origin = {walk, &stack->frames[stack->count - 1], plan, known, values};

    if (!origin.frame->has_sp || !(known & register_bit(roles->frame_pointer)) || !walk->sample->memory_count)
        return plan;
    if (walk->space->arch->word_size == 8)
        return run_shortcuts(&origin, stack, plan, 8);
    return run_shortcuts(&origin, stack, plan, 4);
}
