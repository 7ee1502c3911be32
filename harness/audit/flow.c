#include "harness/audit/flow.h"

#include "harness/audit/calls.h"
#include "harness/audit/edges.h"
#include "harness/system/list.h"

#define MAX_WORK 30000000 /* instructions and edges that are followed */
#define MAX_PIECES 64
#define MAX_MEMORY (256 << 20)
#define CHUNK_SIZE (64 << 10)

void flow_init(struct flow *flow)
{
    flow->chunks = g_ptr_array_new_with_free_func(g_free);
    flow->pieces = g_ptr_array_new_with_free_func((GDestroyNotify)piece_destroy);
    flow->blocks = g_ptr_array_new();
    flow->queue = g_ptr_array_new();
    flow->exits = g_ptr_array_new();
    flow->obstacle = STANDING_PROVED;
}

void flow_deinit(struct flow *flow)
{
    for (enum postponement kind = 0; kind < POSTPONED_COUNT; kind++)
        g_queue_clear(&flow->postponed[kind]);
    g_ptr_array_unref(flow->pieces);
    g_ptr_array_unref(flow->blocks);
    g_ptr_array_unref(flow->queue);
    g_ptr_array_unref(flow->exits);
    g_ptr_array_unref(flow->chunks);
}

void *flow_allocate(struct flow *flow, size_t size)
{
    if (size > flow->chunk_left) {
        g_ptr_array_add(flow->chunks, g_malloc(CHUNK_SIZE));
        flow->chunk_left = CHUNK_SIZE;
    }
    if (flow->chunks->len > MAX_MEMORY / CHUNK_SIZE)
        flow->obstacle = STANDING_LIMIT;
    flow->chunk_left -= size;
    return (char *)flow->chunks->pdata[flow->chunks->len - 1] + flow->chunk_left;
}

struct piece *flow_piece_of(const struct flow *flow, const struct region *region)
{
    list_foreach (struct piece, piece, flow->pieces)
        if (piece->region == region)
            return piece;
    return NULL;
}

static struct step *step_in(struct flow *flow, struct piece *piece, uint64_t address)
{
    const struct region *region = piece->region;
    struct step **place = &piece->steps[address - region->start];

    if (*place)
        return *place;

    struct step *step = *place = flow_allocate(flow, sizeof *step);

    memset(step, 0, offsetof(struct step, meaning));
    step->address = address;
    step->piece = piece;
    step->row = piece_row_at(piece, region->entry ? AUDITED_DWARF : AUDITED_SFRAME, address);
    binary_decode(flow->binary, region->code, address, region->end, &step->meaning);
    step->landing_pad = piece_landing_pad(piece, address + step->meaning.size - 1);
    return step;
}

struct step *flow_step_at(struct flow *flow, uint64_t address)
{
    struct piece *piece = list_at(flow->pieces, 0);

    if (!piece || address < piece->region->start || address >= piece->region->end) {
        const struct region *region = binary_region_at(flow->binary, address);

        piece = flow_piece_of(flow, region);
        if (region && !piece && flow->pieces->len == MAX_PIECES)
            flow->obstacle = STANDING_LIMIT;
        else if (region && !piece)
            g_ptr_array_add(flow->pieces, piece = piece_create(flow->binary, region));
    }
    return piece && piece->steps ? step_in(flow, piece, address) : NULL;
}

struct step *flow_next(struct flow *flow, struct step *step)
{
    uint64_t address = step->address + step->meaning.size;

    if (!step->next && address < step->piece->region->end)
        step->next = step_in(flow, step->piece, address);
    return step->next;
}

/* The queue is kept with the lowest address last, which mostly settles a loop before the code that follows
 * it. */
void flow_queue(struct flow *flow, struct block *block)
{
    guint place = flow->queue->len;

    if (block->is_queued)
        return;
    while (place > 0 &&
           ((struct block *)flow->queue->pdata[place - 1])->first->address < block->first->address)
        place--;
    flow->work += (flow->queue->len - place) / 16;
    block->is_queued = true;
    g_ptr_array_insert(flow->queue, place, block);
}

static void replace_state(struct flow *flow, struct block *block, const struct state *state)
{
    if (block->room < state_size(state)) {
        block->room = state_size(state);
        block->state = flow_allocate(flow, block->room);
    }
    state_copy(block->state, state);
    flow_queue(flow, block);
}

void flow_add_edge(struct flow *flow, const struct step *source, struct step *target,
                   const struct state *state)
{
    struct block *block = target->block;
    unsigned sp = arch_sp(flow->binary->arch);

    flow->work++;
    if (!block) {
        block = target->block = flow_allocate(flow, sizeof *block);
        *block = (struct block){.first = target, .source = target->owner ? NULL : source};
        g_ptr_array_add(flow->blocks, block);
        replace_state(flow, block, state);
        /* The path that has run through here must now end here, and join this one. */
        if (target->owner)
            flow_queue(flow, target->owner);
        return;
    }
    if (source && block->source == source) {
        if (state->slot_count != block->state->slot_count ||
            memcmp(state, block->state, state_size(state)) != 0)
            replace_state(flow, block, state);
        return;
    }
    if (state->is_speculative && !block->state->is_speculative) {
        if (!terms_are_equal(state->registers[sp], block->state->registers[sp]))
            return;
        flow->is_speculation_sound = true;
    }
    block->source = NULL;
    block->is_rejoined = true;
    if (state_join(flow->binary, block->state, state, target->address, target->closes_loop))
        flow_queue(flow, block);
}

void flow_set_exit(struct flow *flow, struct step *step, enum exit_kind kind, const struct state *state)
{
    if (!step->exit_state && kind != EXIT_NONE) {
        step->exit_state = flow_allocate(flow, sizeof *state);
        g_ptr_array_add(flow->exits, step);
    }
    step->exit = kind;
    if (kind != EXIT_NONE)
        state_copy(step->exit_state, state);
}

/* Runs an instruction, and adds its edges unless this is a visit. Returns whether the next one follows. */
static bool run_step(struct flow *flow, struct step *step, struct state *state, step_visitor *visit,
                     void *data)
{
    const struct meaning *meaning = &step->meaning;

    if (visit)
        visit(step, state, data);
    else if (step->landing_pad && meaning->control != CONTROL_CALL)
        follow_fault(flow, step, state);
    state_execute(flow->binary, state, meaning, step->address);
    switch (meaning->control) {
    case CONTROL_NEXT:
        return true;
    case CONTROL_BRANCH:
        if (!visit)
            follow_branch(flow, step, state);
        return state_assume(flow->binary, state, meaning->condition ^ 1);
    case CONTROL_JUMP:
    case CONTROL_RETURN:
        if (!visit)
            follow_jump(flow, step, state);
        return false;
    case CONTROL_CALL:
        return run_call(flow, step, state, visit, data);
    case CONTROL_SYSTEM_CALL:
    case CONTROL_BREAKPOINT:
        return run_trap(flow, step, state, !visit);
    case CONTROL_UNKNOWN:
        flow_set_exit(flow, step, EXIT_UNKNOWN, state);
        return false;
    default:
        return false;
    }
}

static void run_block(struct flow *flow, struct block *block, step_visitor *visit, void *data)
{
    struct state state;

    state_copy(&state, block->state);
    for (struct step *step = block->first, *next; flow->obstacle == STANDING_PROVED; step = next) {
        step->owner = block;
        flow->work++;
        if (!run_step(flow, step, &state, visit, data))
            return;
        next = flow_next(flow, step);
        if (next && next->address == flow->callback)
            return;
        /* Two instructions may end at the same place, where a jump skips a prefix. */
        if (next && !next->block && (!next->previous || next->previous == step)) {
            next->previous = step;
            continue;
        }
        if (!visit && next)
            flow_add_edge(flow, step, next, &state);
        else if (!visit)
            follow_overrun(flow, step, &state);
        return;
    }
}

void flow_enter(struct flow *flow, uint64_t address, const struct state *state)
{
    struct step *first = flow_step_at(flow, address);

    if (first)
        flow_add_edge(flow, NULL, first, state);
    while (flow->obstacle == STANDING_PROVED && (flow->queue->len || take_postponed_edge(flow))) {
        struct block *block = g_ptr_array_steal_index(flow->queue, flow->queue->len - 1);

        block->is_queued = false;
        run_block(flow, block, NULL, NULL);
        if (flow->work > MAX_WORK)
            flow->obstacle = STANDING_LIMIT;
    }
}

void flow_visit(struct flow *flow, step_visitor *visit, void *data)
{
    for (guint i = 0; i < flow->blocks->len; i++)
        run_block(flow, flow->blocks->pdata[i], visit, data);
}
