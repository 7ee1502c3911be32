#include "unwinders/builtin/code_walk.h"

#include "unwinders/builtin/ehabi_row.h"
#include "unwinders/builtin/machine_state.h"

#define MAX_INSTRUCTIONS 4096
#define MAX_WAITING_PATHS 24
#define MAX_JUMP_TARGETS 512

enum aim {
    AIM_RETURN,
    AIM_PC,         /* from a function's entry */
    AIM_FIRST_CALL, /* likewise */
};

struct search {
    const struct unwindiff_space *space;
    const struct code_view *code;
    struct row *row;
    enum aim aim;
    uint64_t goal;        /* with AIM_PC */
    unsigned likely_base; /* likewise */
    struct code_path found;
    size_t budget;
    size_t waiting_count, target_count;
    struct path waiting[MAX_WAITING_PATHS];
    uint64_t targets[MAX_JUMP_TARGETS];
};

static bool visit(struct search *search, uint64_t target)
{
    for (size_t i = 0; i < search->target_count; i++)
        if (search->targets[i] == target)
            return false;
    if (search->target_count == MAX_JUMP_TARGETS)
        return false;
    search->targets[search->target_count++] = target;
    return true;
}

static void put_off(struct search *search, const struct path *path, uint64_t pc)
{
    if (search->waiting_count < MAX_WAITING_PATHS && visit(search, pc)) {
        search->waiting[search->waiting_count] = *path;
        search->waiting[search->waiting_count++].pc = pc;
    }
}

static void note_ending(struct search *search, const struct path *path, enum walk_ending ending)
{
    search->found = (struct code_path){.ending = ending,
                                       .is_from_entry = search->aim != AIM_RETURN,
                                       .crosses_call = path->call_count > 0,
                                       .untouched = path_untouched(&search->space->roles, path)};
}

static void end_path(struct search *search, const struct path *path, enum walk_ending ending)
{
    const struct rule *cfa = &search->row->cfa;
    unsigned word_size = search->space->arch->word_size;

    if (search->aim != AIM_RETURN || !row_of_path_start(search->space, path, search->row))
        return;
    note_ending(search, path, ending);
    search->found.may_have_strayed = path_called_misaligned(&search->space->roles, path, search->row);
    for (size_t i = 0; i < path->store_count; i++) {
        struct value address = path->stores[i].address;
        uint64_t word = (uint64_t)(address.offset - cfa->offset) / word_size;

        if (address.base == cfa->base && word < 64)
            search->found.stored_words |= UINT64_C(1) << word;
    }
}

static void end_at_jump(struct search *search, struct path *path)
{
    struct shape_match match;

    if (code_match_shape(search->code, path->pc, false, &match) && match.shape->kind == SHAPE_PLT) {
        path_rewind_stub(search->space, path, &match);
        end_path(search, path, ENDING_PLT);
    } else if (search->found.ending == ENDING_NONE) {
        end_path(search, path, ENDING_JUMP);
    }
}

/* An EHABI row is sure to hold at a call, so the path need go no further. */
static bool end_at_call(struct search *search, struct path *path)
{
    const struct mapping *mapping = search->code->mapping;
    struct cursor damage;
    struct row row;

    if (search->aim != AIM_RETURN || !(search->space->tables & UNWINDIFF_TABLES_EHABI) ||
        !mapping->file->is_elf ||
        ehabi_find_row(&mapping->file->image, arch_word(search->space->arch, path->pc - mapping->bias), &row,
                       &damage) != CFI_FOUND)
        return false;
    path_unwind(&search->space->roles, path, &row);
    path->call_count++;
    end_path(search, path, ENDING_RETURN);
    return true;
}

/* A PC thunk is sure to return, and changes one register, which may be a callee-saved one. */
static bool run_thunk(const struct search *search, struct path *path, uint64_t target)
{
    struct instruction_effect effect;
    struct shape_match match;

    if (!code_match_shape(search->code, target, false, &match) || match.shape->kind != SHAPE_THUNK ||
        !match.is_at_start || !code_read_effect(search->code, target, &effect) || !effect.move_count)
        return false;
    path_forget(path, register_bit(effect.moves[0].target));
    return true;
}

/* Compilers put one of a switch's cases after its jump. That is as likely as a call is to return. */
static bool cross_switch(struct search *search, struct path *path, uint64_t next)
{
    const struct code_view *code = search->code;

    if (!code_pattern_before(code, code->frames->table_jumps, arch_plain_address(code->arch, next, 0)))
        return false;
    path->call_count++;
    if (!code_function_ends_at(code, next))
        put_off(search, path, next);
    return true;
}

static void cross_call(struct search *search, struct path *path, uint64_t next)
{
    const struct register_roles *roles = &search->space->roles;

    if (search->aim == AIM_FIRST_CALL) {
        if (path_has_made_frame(search->space, path))
            note_ending(search, path, ENDING_RETURN);
        search->waiting_count = 0;
    } else if (!end_at_call(search, path)) {
        path_forget(path, roles->all & ~roles->callee_saved & ~register_bit(roles->sp));
        path->call_count++;
        path->follows_call = true;
        path_return_from_call(roles, path);
        put_off(search, path, next);
    }
}

/* Runs one instruction. Returns false where the path ends or is put off. */
static bool advance(struct search *search, struct path *path)
{
    const struct register_roles *roles = &search->space->roles;
    struct instruction_effect effect;

    if (search->aim == AIM_PC && path->pc == search->goal) {
        if (row_of_path_end(search->space, path, search->likely_base, search->row))
            note_ending(search, path, ENDING_RETURN);
        search->found.loses_sp = !path_knows_sp(roles, path);
        return false;
    }
    if (path->follows_call && code_function_ends_at(search->code, path->pc))
        return false;
    if (!code_read_effect(search->code, path->pc, &effect) || !path_apply(roles, path, &effect))
        return false;

    uint64_t target = arch_word(search->space->arch, path->pc + effect.displacement);
    uint64_t next = path->pc + effect.size;
    bool follows_call = path->follows_call;

    path->follows_call = false;
    switch (effect.flow) {
    case FLOW_NEXT:
        break;
    case FLOW_PADDING:
        /* Then the call does not return, and another function follows. */
        if (follows_call && effect.size > 1 && roles->link == NO_REGISTER)
            return false;
        break;
    case FLOW_BRANCH:
        put_off(search, path, target);
        break;
    case FLOW_JUMP:
        path->pc = target;
        return visit(search, target);
    case FLOW_CALL:
        if (run_thunk(search, path, target))
            break;
        cross_call(search, path, next);
        return false;
    case FLOW_INDIRECT_JUMP:
    case FLOW_DEAD_END:
        if (!cross_switch(search, path, next) && effect.flow == FLOW_INDIRECT_JUMP)
            end_at_jump(search, path);
        return false;
    case FLOW_RETURN:
        end_path(search, path, ENDING_RETURN);
        return false;
    }
    path->pc = next;
    return true;
}

/* Any call might not return, so the path that has crossed the fewest is the safest. */
static void take_safest_path(struct search *search, struct path *path)
{
    size_t best = search->waiting_count - 1;

    for (size_t i = best; i-- > 0;)
        if (search->waiting[i].call_count < search->waiting[best].call_count)
            best = i;
    *path = search->waiting[best];
    search->waiting[best] = search->waiting[--search->waiting_count];
}

static struct code_path search_from(const struct unwindiff_space *space, const struct code_view *code,
                                    struct path *path, enum aim aim, uint64_t goal, unsigned likely_base,
                                    struct row *row)
{
    struct search search; /* its arrays are not zeroed */

    search.space = space;
    search.code = code;
    search.row = row;
    search.aim = aim;
    search.goal = goal;
    search.likely_base = likely_base;
    search.found = (struct code_path){.ending = ENDING_NONE};
    search.budget = MAX_INSTRUCTIONS;
    search.waiting_count = search.target_count = 0;
    for (;;) {
        while (search.budget && advance(&search, path))
            search.budget--;
        if (search.found.ending > ENDING_JUMP || !search.budget || !search.waiting_count)
            return search.found;
        take_safest_path(&search, path);
    }
}

/* Under a callback from C, Go makes up a return address to a function that only returns. */
static bool is_made_up_bare_return(const struct code_view *code, uint64_t pc)
{
    unsigned mode = arch_mode_of(code->arch, pc);
    struct instruction_effect effect;

    return !code_pattern_before(code, code->frames->calls[mode], pc - mode) &&
           code_read_effect(code, pc, &effect) && effect.flow == FLOW_RETURN;
}

struct code_path code_walk(const struct unwindiff_space *space, const struct code_view *code, uint64_t pc,
                           bool is_return_address, struct row *row)
{
    struct path path;

    if (is_return_address && code_function_ends_at(code, pc) && !is_made_up_bare_return(code, pc))
        return (struct code_path){.ending = ENDING_NONE};
    path_start(&path, pc);
    if (is_return_address)
        path_return_from_call(&space->roles, &path);
    return search_from(space, code, &path, AIM_RETURN, 0, NO_REGISTER, row);
}

struct code_path code_walk_from_entry(const struct unwindiff_space *space, const struct code_view *code,
                                      uint64_t entry, uint64_t pc, unsigned likely_base, struct row *row)
{
    struct path path;

    path_start(&path, entry);
    return search_from(space, code, &path, AIM_PC, pc, likely_base, row);
}

bool code_starts_frame(const struct unwindiff_space *space, const struct code_view *code, uint64_t address)
{
    struct path path;
    struct row unused;

    path_start(&path, address);
    return search_from(space, code, &path, AIM_FIRST_CALL, 0, NO_REGISTER, &unused).ending != ENDING_NONE;
}

void row_in_stub(const struct unwindiff_space *space, const struct shape_match *stub, struct row *row)
{
    struct path path;

    path_start(&path, 0);
    path_rewind_stub(space, &path, stub);
    row_of_path_start(space, &path, row);
}
