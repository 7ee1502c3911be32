/*
 * The loop over a sample's frames. The fast path follows only pc, SP and the frame pointer, for as long as
 * the cached plans have shortcuts. When it meets anything else, the full path first repeats the steps that it
 * missed, to restore the other registers, and then takes one of its own.
 */
#include "unwinders/builtin/recovery.h"

#define MAX_OPERATIONS_PER_SAMPLE 1000000

struct progress {
    struct walk walk;
    struct unwindiff_stack *stack;
    const struct plan *plan; /* of the last frame */
    /* The full path's state, at frame `full_count - 1`; nothing while that is 0. The other is scratch. */
    size_t full_count;
    struct frame_state *full, *spare;
};

struct window {
    uint64_t address;
    uint64_t word_count; /* the number of addresses at which a whole word starts */
    const uint8_t *bytes;
};

/* The three values that the fast path follows, and the link register while it is fresh. */
struct light_state {
    uint64_t sp, frame_pointer, link;
    bool has_frame_pointer, has_link;
};

static inline bool window_read(const struct window *window, uint64_t address, unsigned word_size,
                               uint64_t *value)
{
    uint64_t offset = address - window->address;

    if (offset >= window->word_count)
        return false;
    *value = 0;
    memcpy(value, window->bytes + offset, word_size);
    return true;
}

/* Returns the caller's plan, or NULL, with nothing changed, where the full path must take over. */
__attribute__((always_inline)) static inline const struct plan *
take_shortcut(const struct walk *walk, const struct window *window, unsigned word_size,
              const struct plan *plan, struct light_state *state, uint64_t *pc)
{
    const struct shortcut *shortcut = &plan->shortcut;
    uint64_t cfa =
        (shortcut->cfa_from_frame_pointer ? state->frame_pointer : state->sp) + shortcut->cfa_offset;
    uint64_t frame_pointer = state->frame_pointer;

    if (shortcut->kind != SHORTCUT_STEP || (shortcut->cfa_from_frame_pointer && !state->has_frame_pointer))
        return NULL;
    if (shortcut->cfa_is_saved && (cfa < state->sp || !window_read(window, cfa, word_size, &cfa)))
        return NULL;
    /* No slot lies below SP, so none was popped, and the stack cannot run in a circle. */
    if (cfa + shortcut->lowest_offset < state->sp || cfa < state->sp || (word_size == 4 && cfa > UINT32_MAX))
        return NULL;
    *pc = state->link;
    if (shortcut->return_in_register
            ? !state->has_link
            : cfa == state->sp || !window_read(window, cfa + shortcut->return_offset, word_size, pc))
        return NULL;
    if (plan->is_return_signed)
        *pc &= walk_address_mask(walk);
    if (shortcut->saves_frame_pointer) {
        uint64_t slot =
            shortcut->frame_pointer_is_link ? frame_pointer : cfa + shortcut->frame_pointer_offset;

        if ((shortcut->frame_pointer_is_link && !state->has_frame_pointer) ||
            !window_read(window, slot, word_size, &frame_pointer))
            return NULL;
    }

    const struct plan *next = space_plan(walk->space, *pc, KEY_RETURN);

    if (!next->is_plausible)
        return NULL;
    state->sp = cfa;
    state->frame_pointer = frame_pointer;
    state->has_frame_pointer |= shortcut->saves_frame_pointer;
    return next;
}

/* Inlined for each word size, so that a read is one load. */
__attribute__((always_inline)) static inline void run_shortcuts(struct progress *progress,
                                                                struct light_state state, unsigned word_size)
{
    const struct unwindiff_memory *range = progress->walk.sample->memory;
    struct window window = {range->address, range->size >= word_size ? range->size - word_size + 1 : 0,
                            range->bytes};
    struct unwindiff_stack *stack = progress->stack;
    struct unwindiff_frame *frame = stack->frames + stack->count, *end = stack->frames + stack->capacity;
    const struct plan *plan = progress->plan;

    for (; frame < end; frame++) {
        uint64_t pc;
        const struct plan *next = take_shortcut(&progress->walk, &window, word_size, plan, &state, &pc);

        if (!next)
            break;
        plan = next;
        frame->pc = pc;
        frame->sp = state.sp;
        frame->has_sp = true;
        frame->kind = plan->is_trampoline ? UNWINDIFF_KIND_TRAMPOLINE : UNWINDIFF_KIND_RETURN;
        frame->method = UNWINDIFF_METHOD_CFI;
    }
    stack->count = frame - stack->frames;
    progress->plan = plan;
}

static void run_fast_path(struct progress *progress, uint64_t known, const uint64_t *values)
{
    const struct arch *arch = progress->walk.space->arch;
    const struct register_roles *roles = &progress->walk.space->roles;
    struct light_state state = {
        .has_frame_pointer = known & register_bit(roles->frame_pointer),
        .has_link = known & register_bit(roles->link),
    };

    if (progress->stack->registers || !progress->walk.sample->memory_count ||
        !(known & register_bit(roles->sp)))
        return;
    state.sp = arch_word(arch, values[roles->sp]);
    state.frame_pointer = state.has_frame_pointer ? arch_word(arch, values[roles->frame_pointer]) : 0;
    state.link = state.has_link ? arch_word(arch, values[roles->link]) : 0;
    if (arch->word_size == 8)
        run_shortcuts(progress, state, 8);
    else
        run_shortcuts(progress, state, 4);
}

static void start_full_path(struct progress *progress)
{
    const struct unwindiff_space *space = progress->walk.space;
    const struct unwindiff_sample *sample = progress->walk.sample;
    struct frame_state *state = progress->full;

    state->registers.known = sample->known & space->roles.all;
    for (uint64_t left = state->registers.known; left; left &= left - 1)
        state->registers.value[__builtin_ctzll(left)] =
            arch_word(space->arch, sample->registers[__builtin_ctzll(left)]);
    state->method = UNWINDIFF_METHOD_SAMPLE;
    frame_arrive(&progress->walk, state, progress->stack->frames[0].pc, true);
    progress->full_count = 1;
}

static bool take_full_step(struct progress *progress)
{
    struct frame_state *callee = progress->full;

    if (!find_caller(&progress->walk, callee, progress->spare))
        return false;
    progress->full = progress->spare;
    progress->spare = callee;
    progress->full_count++;
    return true;
}

static void report_registers(struct progress *progress)
{
    const struct register_roles *roles = &progress->walk.space->roles;
    const struct frame_state *state = progress->full;
    struct unwindiff_registers *reported = &progress->stack->registers[progress->stack->count - 1];

    reported->known =
        state->registers.known & roles->all & ~register_bit(roles->pc) & ~register_bit(roles->sp);
    if (state->kind != UNWINDIFF_KIND_INTERRUPTED)
        reported->known &= roles->callee_saved;
    for (uint64_t left = reported->known; left; left &= left - 1)
        reported->value[__builtin_ctzll(left)] = state->registers.value[__builtin_ctzll(left)];
}

/* A stack may move down where it switches, so only a true repeat is a loop. */
static bool repeats(const struct unwindiff_stack *stack, const struct unwindiff_frame *frame)
{
    const struct unwindiff_frame *last = &stack->frames[stack->count - 1];

    if (!frame->has_sp || (last->has_sp && frame->sp > last->sp))
        return false;
    for (const struct unwindiff_frame *earlier = stack->frames; earlier <= last; earlier++)
        if (earlier->pc == frame->pc && earlier->sp == frame->sp && earlier->kind == frame->kind)
            return true;
    return false;
}

static bool push_full_frame(struct progress *progress)
{
    struct unwindiff_stack *stack = progress->stack;
    const struct frame_state *state = progress->full;
    unsigned sp = progress->walk.space->roles.sp;
    struct unwindiff_frame frame = {.pc = state->pc,
                                    .has_sp = registers_has(&state->registers, sp),
                                    .kind = state->kind,
                                    .method = state->method};

    frame.sp = frame.has_sp ? state->registers.value[sp] : 0;
    if (repeats(stack, &frame))
        return walk_fail(&progress->walk, UNWINDIFF_STOP_LOOP, "");
    if (stack->count == stack->capacity)
        return walk_fail(&progress->walk, UNWINDIFF_STOP_FRAME_LIMIT, "");
    stack->frames[stack->count++] = frame;
    progress->plan = state->plan;
    if (stack->registers)
        report_registers(progress);
    return true;
}

static void run_both_paths(struct progress *progress)
{
    start_full_path(progress);
    if (progress->stack->registers)
        report_registers(progress);
    while (progress->plan->shortcut.kind != SHORTCUT_ROOT) {
        while (progress->full_count <= progress->stack->count)
            if (!take_full_step(progress))
                return;
        if (!push_full_frame(progress))
            return;
        run_fast_path(progress, progress->full->registers.known, progress->full->registers.value);
    }
    walk_fail(&progress->walk, UNWINDIFF_STOP_ROOT, "");
}

enum unwindiff_stop unwindiff_unwind(struct unwindiff_space *space, const struct unwindiff_sample *sample,
                                     struct unwindiff_stack *stack)
{
    if (!stack || stack->size < sizeof *stack)
        return UNWINDIFF_STOP_INVALID_ARGUMENT;
    stack->count = 0;
    stack->detail = "";
    if (!space || !sample || sample->size < sizeof *sample || !stack->frames || !stack->capacity)
        return UNWINDIFF_STOP_INVALID_ARGUMENT;
    if (!(sample->known & register_bit(space->roles.pc)))
        return UNWINDIFF_STOP_UNKNOWN_REGISTER;
    /* Only between samples, because a walk holds on to plans. */
    if (space->cache.size > space->cache_limit)
        plan_cache_clear(&space->cache);

    bool has_sp = sample->known & register_bit(space->roles.sp);
    struct frame_state states[2];
    struct progress progress = {
        .walk = {.space = space, .sample = sample, .expression_budget = MAX_OPERATIONS_PER_SAMPLE},
        .stack = stack,
        .full = &states[0],
        .spare = &states[1],
    };

    stack->frames[stack->count++] = (struct unwindiff_frame){
        .pc = arch_word(space->arch, sample->registers[space->roles.pc]),
        .sp = has_sp ? arch_word(space->arch, sample->registers[space->roles.sp]) : 0,
        .has_sp = has_sp,
        .kind = UNWINDIFF_KIND_INTERRUPTED,
        .method = UNWINDIFF_METHOD_SAMPLE,
    };
    progress.plan = space_plan(space, stack->frames[0].pc, KEY_INTERRUPTED);
    run_fast_path(&progress, sample->known, sample->registers);
    if (progress.plan->shortcut.kind == SHORTCUT_ROOT && !stack->registers)
        return UNWINDIFF_STOP_ROOT;
    run_both_paths(&progress);
    stack->detail = progress.walk.detail;
    return progress.walk.stop;
}
