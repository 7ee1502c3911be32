#include "unwinders/builtin/code_walk.h"

#define MAX_INSTRUCTIONS 1024
#define MAX_WAITING_PATHS 24
#define MAX_JUMP_TARGETS 128
#define MAX_STORES 16

/* A value in terms of the registers at the pc. */
struct value {
    enum {
        VALUE_UNKNOWN,
        VALUE_SUM,
        VALUE_LOADED
    } form : 8; /* base + offset, or the word there */
    unsigned base : 8;
    int32_t offset;
};

struct store {
    struct value address, value;
};

struct path {
    uint64_t pc;
    unsigned call_count;
    bool follows_call;
    struct value registers[MAX_REGISTERS + 1]; /* NO_REGISTER's is unknown */
    size_t store_count;
    struct store stores[MAX_STORES];
};

struct search {
    const struct unwindiff_space *space;
    const struct code_view *code;
    struct row *row;
    struct code_path found;
    size_t budget;
    size_t waiting_count, target_count;
    struct path waiting[MAX_WAITING_PATHS];
    uint64_t targets[MAX_JUMP_TARGETS];
};

static const struct value unknown = {.form = VALUE_UNKNOWN};

static bool values_equal(struct value a, struct value b)
{
    return a.form == b.form && a.base == b.base && a.offset == b.offset;
}

static struct value plus(struct value value, int64_t offset)
{
    if (offset == 0)
        return value;
    if (value.form != VALUE_SUM || __builtin_add_overflow(value.offset, offset, &value.offset))
        return unknown;
    return value;
}

static struct value load(const struct path *path, struct value address)
{
    if (address.form != VALUE_SUM)
        return unknown;
    for (size_t i = 0; i < path->store_count; i++)
        if (values_equal(path->stores[i].address, address))
            return path->stores[i].value;
    address.form = VALUE_LOADED;
    return address;
}

/* Only stores to the stack are kept. Returns false when there are too many. */
static bool store(const struct register_roles *roles, struct path *path, struct value address,
                  struct value value)
{
    size_t index = 0;

    if (address.form != VALUE_SUM || address.base != path->registers[roles->sp].base)
        return true;
    while (index < path->store_count && !values_equal(path->stores[index].address, address))
        index++;
    if (index == MAX_STORES)
        return false;
    path->stores[index] = (struct store){address, value};
    path->store_count += index == path->store_count;
    return true;
}

static void forget(struct path *path, uint64_t registers)
{
    for (; registers; registers &= registers - 1)
        path->registers[__builtin_ctzll(registers)] = unknown;
}

static bool apply(const struct register_roles *roles, struct path *path,
                  const struct instruction_effect *effect)
{
    for (size_t i = 0; i < effect->move_count; i++) {
        const struct word_move *move = &effect->moves[i];
        struct value sum = plus(path->registers[move->base], move->offset);

        if (move->kind == MOVE_ADD)
            path->registers[move->target] = sum;
        else if (move->kind == MOVE_LOAD)
            path->registers[move->target] = load(path, sum);
        else if (!store(roles, path, sum, path->registers[move->target]))
            return false;
    }
    forget(path, effect->clobbered);
    return true;
}

static void set_value_rule(struct row *row, unsigned column, struct value value, struct value cfa)
{
    struct rule rule = {.kind = RULE_UNDEFINED};

    if (value.form == VALUE_SUM && value.base == column && value.offset == 0)
        return;
    if (value.form == VALUE_SUM)
        rule = (struct rule){.kind = RULE_REGISTER, .base = value.base, .offset = value.offset};
    else if (value.form == VALUE_LOADED && value.base == cfa.base)
        rule = (struct rule){.kind = RULE_OFFSET, .offset = (int64_t)value.offset - cfa.offset};
    else if (value.form == VALUE_LOADED)
        rule = (struct rule){.kind = RULE_AT_REGISTER, .base = value.base, .offset = value.offset};
    row_set_rule(row, column, rule);
}

/* The path stands where the return address is as the call left it, but for `pushed` bytes. */
static bool make_row(const struct unwindiff_space *space, const struct path *path, int pushed,
                     struct row *row)
{
    const struct register_roles *roles = &space->roles;
    struct value cfa = plus(path->registers[roles->sp], pushed);
    struct value return_address = roles->link == NO_REGISTER ? load(path, cfa) : path->registers[roles->link];

    if (roles->link == NO_REGISTER) {
        /* The slot's first place counts: a function may move its return address up over its arguments. */
        if (return_address.form == VALUE_LOADED)
            cfa = (struct value){VALUE_SUM, return_address.base, return_address.offset};
        cfa = plus(cfa, space->arch->word_size);
    }
    if (cfa.form != VALUE_SUM || return_address.form == VALUE_UNKNOWN)
        return false;
    row->columns = 0;
    row->cfa = (struct rule){.kind = RULE_REGISTER, .base = cfa.base, .offset = cfa.offset};
    row->return_column = roles->link == NO_REGISTER ? roles->pc : roles->link;
    row->is_signal_frame = false;
    row->is_return_signed = space->arch->signs_return_addresses;
    row->deepest_offset = 0;
    set_value_rule(row, row->return_column, return_address, cfa);
    for (uint64_t left = roles->callee_saved; left; left &= left - 1) {
        struct value value = path->registers[__builtin_ctzll(left)];

        /* A PC thunk hands back its return address, in place of the caller's value. */
        set_value_rule(row, __builtin_ctzll(left), values_equal(value, return_address) ? unknown : value,
                       cfa);
    }
    return true;
}

static void start_path(struct path *path, uint64_t pc)
{
    path->pc = pc;
    path->call_count = 0;
    path->follows_call = false;
    path->store_count = 0;
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        path->registers[number] = (struct value){VALUE_SUM, number, 0};
    path->registers[NO_REGISTER] = unknown;
}

void row_at_entry(const struct unwindiff_space *space, int pushed, struct row *row)
{
    struct path path;

    start_path(&path, 0);
    make_row(space, &path, pushed, row);
}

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

static void end_path(struct search *search, const struct path *path, int pushed, enum walk_ending ending)
{
    const struct rule *cfa = &search->row->cfa;
    unsigned word_size = search->space->arch->word_size;

    if (!make_row(search->space, path, pushed, search->row))
        return;
    search->found = (struct code_path){.ending = ending, .crosses_call = path->call_count > 0};
    for (size_t i = 0; i < path->store_count; i++) {
        struct value address = path->stores[i].address;
        uint64_t word = (uint64_t)(address.offset - cfa->offset) / word_size;

        if (address.base == cfa->base && word < 64)
            search->found.stored_words |= UINT64_C(1) << word;
    }
}

static void end_at_jump(struct search *search, const struct path *path)
{
    struct shape_match match;

    if (code_match_shape(search->code, path->pc, false, &match) && match.shape->kind == SHAPE_PLT)
        end_path(search, path, match.pushed, ENDING_PLT);
    else if (search->found.ending == ENDING_NONE)
        end_path(search, path, 0, ENDING_JUMP);
}

/* Runs one instruction. Returns false where the path ends or is put off. */
static bool advance(struct search *search, struct path *path)
{
    const struct register_roles *roles = &search->space->roles;
    struct instruction_effect effect;

    if (path->follows_call && code_function_ends_at(search->code, path->pc))
        return false;
    if (!code_read_effect(search->code, path->pc, &effect) || !apply(roles, path, &effect))
        return false;

    uint64_t target = arch_word(search->space->arch, path->pc + effect.displacement);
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
        forget(path, roles->all & ~roles->callee_saved & ~register_bit(roles->sp));
        path->call_count++;
        path->follows_call = true;
        put_off(search, path, path->pc + effect.size);
        return false;
    case FLOW_INDIRECT_JUMP:
        end_at_jump(search, path);
        return false;
    case FLOW_RETURN:
        end_path(search, path, 0, ENDING_RETURN);
        return false;
    case FLOW_DEAD_END:
        return false;
    }
    path->pc += effect.size;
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

struct code_path code_walk(const struct unwindiff_space *space, const struct code_view *code, uint64_t pc,
                           bool is_return_address, struct row *row)
{
    struct search search; /* its arrays are not zeroed */
    struct path path;

    if (is_return_address && code_function_ends_at(code, pc))
        return (struct code_path){.ending = ENDING_NONE};
    search.space = space;
    search.code = code;
    search.row = row;
    search.found = (struct code_path){.ending = ENDING_NONE};
    search.budget = MAX_INSTRUCTIONS;
    search.waiting_count = search.target_count = 0;
    start_path(&path, pc);
    for (;;) {
        while (search.budget && advance(&search, &path))
            search.budget--;
        if (search.found.ending > ENDING_JUMP || !search.budget || !search.waiting_count)
            return search.found;
        take_safest_path(&search, &path);
    }
}
