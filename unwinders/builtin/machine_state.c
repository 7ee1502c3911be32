#include "unwinders/builtin/machine_state.h"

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

void path_forget(struct path *path, uint64_t registers)
{
    for (; registers; registers &= registers - 1)
        path->registers[__builtin_ctzll(registers)] = unknown;
}

bool path_apply(const struct register_roles *roles, struct path *path,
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
    path_forget(path, effect->clobbered);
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

bool row_of_path_start(const struct unwindiff_space *space, const struct path *path, struct row *row)
{
    const struct register_roles *roles = &space->roles;
    struct value cfa = path->registers[roles->sp];
    struct value return_address = roles->link == NO_REGISTER ? load(path, cfa) : path->registers[roles->link];

    if (roles->link == NO_REGISTER) {
        /* The slot's first place counts: a function may move its return address up over its arguments. */
        if (return_address.form == VALUE_LOADED)
            cfa = (struct value){VALUE_SUM, return_address.base, return_address.offset};
        cfa = plus(cfa, space->arch->word_size);
    }
    if (cfa.form != VALUE_SUM || return_address.form == VALUE_UNKNOWN)
        return false;
    row_start(row, (struct rule){.kind = RULE_REGISTER, .base = cfa.base, .offset = cfa.offset},
              roles->link == NO_REGISTER ? roles->pc : roles->link);
    row->is_return_signed = space->arch->signs_return_addresses;
    set_value_rule(row, row->return_column, return_address, cfa);
    for (uint64_t left = roles->callee_saved; left; left &= left - 1) {
        struct value value = path->registers[__builtin_ctzll(left)];

        /* A PC thunk hands back its return address, in place of the caller's value. */
        set_value_rule(row, __builtin_ctzll(left), values_equal(value, return_address) ? unknown : value,
                       cfa);
    }
    return true;
}

void path_start(struct path *path, uint64_t pc)
{
    path->pc = pc;
    path->call_count = 0;
    path->follows_call = false;
    path->store_count = 0;
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        path->registers[number] = (struct value){VALUE_SUM, number, 0};
    path->registers[NO_REGISTER] = unknown;
}

static bool is_start_value(struct value value, unsigned number)
{
    return values_equal(value, (struct value){VALUE_SUM, number, 0});
}

uint64_t path_untouched(const struct register_roles *roles, const struct path *path)
{
    uint64_t untouched = 0;

    for (uint64_t left = roles->all; left; left &= left - 1)
        if (is_start_value(path->registers[__builtin_ctzll(left)], __builtin_ctzll(left)))
            untouched |= left & -left;
    return untouched;
}

void path_unwind(const struct register_roles *roles, struct path *path, const struct row *row)
{
    struct value cfa =
        row->cfa.kind == RULE_REGISTER ? plus(path->registers[row->cfa.base], row->cfa.offset) : unknown;

    for (uint64_t left = row->columns; left; left &= left - 1) {
        const struct rule *rule = &row->rules[__builtin_ctzll(left)];

        path->registers[rule->column] =
            rule->kind == RULE_OFFSET ? load(path, plus(cfa, rule->offset)) : unknown;
    }
    /* A function that never returns may overwrite a register that it has not saved. */
    for (uint64_t left = roles->callee_saved & ~row->columns; left; left &= left - 1)
        path->registers[__builtin_ctzll(left)] = (struct value){VALUE_SUM, __builtin_ctzll(left), 0};
    path->registers[roles->link] = path->registers[row->return_column];
    path->registers[roles->sp] = cfa;
}

void path_rewind_stub(const struct unwindiff_space *space, struct path *path, const struct shape_match *stub)
{
    struct value *sp = &path->registers[space->roles.sp];

    *sp = plus(*sp, stub->pushed);
    if (stub->pushed && stub->shape->pushes_link)
        path->registers[space->roles.link] = load(path, plus(*sp, -(int)space->arch->word_size));
}

/* A slot comes first, since the function may yet change the register, but one below SP has been popped. */
static void set_keeper_rule(const struct register_roles *roles, const struct path *path, unsigned number,
                            struct row *row)
{
    struct value sp = path->registers[roles->sp];

    for (const struct store *kept = path->stores; kept < path->stores + path->store_count; kept++) {
        if (is_start_value(kept->value, number) &&
            (sp.form != VALUE_SUM || kept->address.offset >= sp.offset)) {
            row_set_rule(row, number, (struct rule){.kind = RULE_OFFSET, .offset = kept->address.offset});
            return;
        }
    }
    if (!is_start_value(path->registers[number], number))
        row_set_rule(row, number, (struct rule){.kind = RULE_UNDEFINED});
}

bool row_of_path_end(const struct unwindiff_space *space, const struct path *path, struct row *row)
{
    const struct register_roles *roles = &space->roles;
    unsigned base = roles->sp;

    /* After a change of SP by an unknown amount, a callee-saved register holds the frame's place. */
    for (uint64_t left = roles->callee_saved;
         path->registers[base].form != VALUE_SUM || path->registers[base].base != roles->sp;
         left &= left - 1) {
        if (!left)
            return false;
        base = __builtin_ctzll(left);
    }
    row_start(
        row,
        (struct rule){.kind = RULE_REGISTER, .base = base, .offset = -(int64_t)path->registers[base].offset},
        roles->link);
    for (uint64_t left = roles->callee_saved | register_bit(roles->link); left; left &= left - 1)
        set_keeper_rule(roles, path, __builtin_ctzll(left), row);
    return !(row->columns & column_bit(roles->link)) || row->rules[roles->link].kind != RULE_UNDEFINED;
}
