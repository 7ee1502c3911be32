/*
 * The loop over a sample's frames. Where the fast path gives up, the full path first repeats the steps that
 * it missed, to restore the other registers, and then takes one of its own.
 */
#include "unwinders/builtin/arbiter.h"
#include "unwinders/builtin/fast_path.h"

#define MAX_OPERATIONS_PER_SAMPLE 1000000
#define PREFETCH_SIZE 3072
#define PREFETCH_STEP 1024
#define CACHE_LINE_SIZE 64

struct progress {
    struct walk walk;
    struct unwindiff_stack *stack;
    size_t full_count; /* `full` is the state of the last of so many frames */
    struct frame_state *full, *spare;
};

static const struct plan *first_plan(struct unwindiff_space *space, uint64_t pc)
{
    const struct plan *recent = space->cache.recent;

    if (!recent || !plan_covers(recent, pc))
        space->cache.recent = space_plan(space, pc, KEY_INTERRUPTED);
    return space->cache.recent;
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
    state->kind = UNWINDIFF_KIND_INTERRUPTED;
    state->pc = progress->stack->frames[0].pc;
    state->plan = first_plan(progress->walk.space, state->pc);
    progress->full_count = 1;
}

static bool take_full_step(struct progress *progress)
{
    struct frame_state *callee = progress->full;

    if (!arbiter_find_caller(&progress->walk, callee, progress->spare))
        return false;
    progress->spare->callee_pc = callee->pc;
    progress->spare->callee_key = frame_key(callee);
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

    if (stack->registers)
        report_registers(progress);
    return true;
}

static bool catch_up_and_step(struct progress *progress)
{
    while (progress->full_count <= progress->stack->count)
        if (!take_full_step(progress))
            return false;
    return push_full_frame(progress);
}

/*
 * `plan` is the last frame's. Kept out of line, so that a stack which needs only the fast path pays nothing.
 */
__attribute__((noinline)) static enum unwindiff_stop
run_both_paths(const struct walk *walk, struct unwindiff_stack *stack, const struct plan *plan)
{
    struct frame_state states[2];
    struct progress progress = {.walk = *walk, .stack = stack, .full = &states[0], .spare = &states[1]};

    start_full_path(&progress);
    if (stack->registers)
        report_registers(&progress);
    while (plan && plan->shortcut.kind != SHORTCUT_ROOT && catch_up_and_step(&progress)) {
        const struct registers *registers = &progress.full->registers;

        plan = progress.full->plan;
        if (!stack->registers)
            plan = fast_path_run(&progress.walk, stack, plan, registers->known, registers->value);
    }
    if (plan && plan->shortcut.kind == SHORTCUT_ROOT)
        return UNWINDIFF_STOP_ROOT;
    stack->detail = progress.walk.detail;
    return progress.walk.stop;
}

/*
 * A sample that has waited in a buffer is in no cache, and fetching its lines together beats a wait for each
 * frame's. Inlined by force, because GCC drops a call to a function that only prefetches.
 */
__attribute__((always_inline)) static inline void prefetch_stack(const struct unwindiff_sample *sample)
{
    size_t size = sample->memory_count ? sample->memory->size : 0;

    for (size_t end = PREFETCH_STEP; end <= size && end <= PREFETCH_SIZE; end += PREFETCH_STEP) {
#pragma GCC unroll 16
        for (size_t back = PREFETCH_STEP; back; back -= CACHE_LINE_SIZE)
            __builtin_prefetch((const char *)sample->memory->bytes + end - back);
    }
}

__attribute__((always_inline)) static inline enum unwindiff_stop
find_frames(struct unwindiff_space *space, const struct unwindiff_sample *sample,
            struct unwindiff_stack *stack)
{
    if (!(sample->known & register_bit(space->roles.pc)))
        return UNWINDIFF_STOP_UNKNOWN_REGISTER;
    prefetch_stack(sample);
    /* Only between samples, because a walk holds on to plans. */
    if (space->cache.arena.size > space->cache_limit)
        plan_cache_clear(&space->cache);

    bool has_sp = sample->known & register_bit(space->roles.sp);
    struct walk walk = {.space = space, .sample = sample, .expression_budget = MAX_OPERATIONS_PER_SAMPLE};

    stack->frames[stack->count++] = (struct unwindiff_frame){
        .pc = arch_word(space->arch, sample->registers[space->roles.pc]),
        .sp = has_sp ? arch_word(space->arch, sample->registers[space->roles.sp]) : 0,
        .has_sp = has_sp,
        .kind = UNWINDIFF_KIND_INTERRUPTED,
        .method = UNWINDIFF_METHOD_SAMPLE,
    };

    const struct plan *plan = first_plan(space, stack->frames[0].pc);

    if (!plan->is_code) {
        stack->frames[0].pc = walk_plain_pc(&walk, stack->frames[0].pc);
        plan = first_plan(space, stack->frames[0].pc);
    }
    if (stack->registers)
        return run_both_paths(&walk, stack, plan);
    plan = fast_path_run(&walk, stack, plan, sample->known, sample->registers);
    if (!plan)
        return walk.stop;
    return plan->shortcut.kind == SHORTCUT_ROOT ? UNWINDIFF_STOP_ROOT : run_both_paths(&walk, stack, plan);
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

    enum unwindiff_stop stop = find_frames(space, sample, stack);

    /* Until now the frames have needed their modes, to find their plans by. */
    for (size_t i = 0; space->arch->mode_bits && i < stack->count; i++)
        stack->frames[i].pc = arch_plain_address(space->arch, stack->frames[i].pc, 0);
    return stop;
}
