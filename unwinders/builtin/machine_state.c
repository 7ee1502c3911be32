#include "unwinders/builtin/machine_state.h"

/* The ABIs in which a call pushes its return address want SP to be a multiple of this before it. */
#define CALL_ALIGNMENT 16

static const struct value unknown = {.form = VALUE_UNKNOWN};

static bool values_equal(struct value a, struct value b)
{
    return a.form == b.form && a.base == b.base && a.offset == b.offset;
}

static bool is_start_value(struct value value, unsigned number)
{
    return values_equal(value, (struct value){VALUE_SUM, number, 0});
}

static struct value plus(struct value value, int64_t offset)
{
    if (offset == 0)
        return value;
    if ((value.form != VALUE_SUM && value.form != VALUE_CONSTANT) ||
        __builtin_add_overflow(value.offset, offset, &value.offset))
        return unknown;
    return value;
}

static struct value add_values(struct value a, struct value b)
{
    if (a.form == VALUE_CONSTANT)
        return plus(b, a.offset);
    return b.form == VALUE_CONSTANT ? plus(a, b.offset) : unknown;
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

/* Whether a value is what a preserved register held at the start. */
static bool is_preserved_value(const struct register_roles *roles, struct value value)
{
    return value.form == VALUE_SUM && !value.offset &&
           (preserved_registers(roles) & register_bit(value.base));
}

/* A large function spills more values than a path has room for. Returns MAX_STORES if none can be spared. */
static size_t find_spill(const struct register_roles *roles, const struct path *path)
{
    for (size_t index = MAX_STORES; index-- > 0;)
        if (!is_preserved_value(roles, path->stores[index].value))
            return index;
    return MAX_STORES;
}

/* Only stores to the stack are kept. Returns false when there are too many. */
static bool store(const struct register_roles *roles, struct path *path, struct value address,
                  struct value value)
{
    size_t index = 0;
    bool saves_by_frame_pointer = address.base == roles->frame_pointer && is_preserved_value(roles, value);

    if (address.form != VALUE_SUM ||
        (address.base != path->registers[roles->sp].base && !saves_by_frame_pointer))
        return true;
    while (index < path->store_count && !values_equal(path->stores[index].address, address))
        index++;
    if (index == MAX_STORES)
        index = find_spill(roles, path);
    if (index == MAX_STORES)
        return false;
    path->stores[index] = (struct store){address, value};
    path->store_count += index == path->store_count;
    return true;
}

void path_return_from_call(const struct register_roles *roles, struct path *path)
{
    path_forget(path, register_bit(roles->link));
    path->sp_at_call = path->registers[roles->sp];
}

bool path_called_misaligned(const struct register_roles *roles, const struct path *path,
                            const struct row *row)
{
    struct value sp = path->sp_at_call;

    return roles->link == NO_REGISTER && sp.form == VALUE_SUM && sp.base == row->cfa.base &&
           (row->cfa.offset - sp.offset) % CALL_ALIGNMENT;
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
        else if (move->kind == MOVE_SET)
            path->registers[move->target] = plus((struct value){.form = VALUE_CONSTANT}, move->offset);
        else if (move->kind == MOVE_ADD_REGISTER)
            path->registers[move->target] =
                add_values(path->registers[move->base], path->registers[move->offset]);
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

/*
 * A register's value at the path's end. A prologue may save it by SP, and the epilogue load it by the frame
 * pointer. Whether that is the same slot, and so is not yet written, the path cannot tell.
 */
static struct value final_value(const struct path *path, unsigned number)
{
    struct value value = path->registers[number];

    for (size_t i = 0; value.form == VALUE_LOADED && i < path->store_count; i++)
        if (is_start_value(path->stores[i].value, number) && path->stores[i].address.base != value.base)
            return unknown;
    return value;
}

bool row_of_path_start(const struct unwindiff_space *space, const struct path *path, struct row *row)
{
    const struct register_roles *roles = &space->roles;
    struct value cfa = path->registers[roles->sp];
    struct value return_address =
        roles->link == NO_REGISTER ? load(path, cfa) : final_value(path, roles->link);

    if (roles->link == NO_REGISTER) {
        /* The slot's first place counts: a function may move its return address up over its arguments. */
        if (return_address.form == VALUE_LOADED)
            cfa = (struct value){VALUE_SUM, return_address.base, return_address.offset};
        cfa = plus(cfa, space->arch->word_size);
    }
    if (cfa.form != VALUE_SUM || (return_address.form != VALUE_SUM && return_address.form != VALUE_LOADED))
        return false;
    row_start(row, (struct rule){.kind = RULE_REGISTER, .base = cfa.base, .offset = cfa.offset},
              usual_return_column(roles));
    row->is_return_signed = space->arch->signs_return_addresses;
    set_value_rule(row, row->return_column, return_address, cfa);
    for (uint64_t left = roles->callee_saved; left; left &= left - 1) {
        struct value value = final_value(path, __builtin_ctzll(left));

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
    path->sp_at_call = unknown;
    path->store_count = 0;
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        path->registers[number] = (struct value){VALUE_SUM, number, 0};
    path->registers[NO_REGISTER] = unknown;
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

/* The first slot that holds a register's first value. Those further than `reach` below SP do not count. */
static const struct store *find_keeping_slot(const struct register_roles *roles, const struct path *path,
                                             unsigned number, int64_t reach)
{
    struct value sp = path->registers[roles->sp];

    for (const struct store *kept = path->stores; kept < path->stores + path->store_count; kept++)
        if (is_start_value(kept->value, number) && kept->address.base == roles->sp &&
            (sp.form != VALUE_SUM || kept->address.offset >= sp.offset - reach))
            return kept;
    return NULL;
}

/* A slot comes first, since another path may have changed the register, but one below SP may be popped. */
static void set_keeper_rule(const struct unwindiff_space *space, const struct path *path, unsigned number,
                            struct row *row)
{
    bool is_in_place = is_start_value(path->registers[number], number);
    const struct store *slot =
        find_keeping_slot(&space->roles, path, number, is_in_place ? 0 : space->arch->red_zone);
    struct rule rule = {.kind = RULE_UNDEFINED};

    if (slot) {
        rule = (struct rule){.kind = RULE_OFFSET,
                             .offset = (int64_t)slot->address.offset - arch_pushed_by_call(space->arch)};
    } else if (is_in_place) {
        return;
    } else {
        for (uint64_t left = space->roles.all; left; left &= left - 1)
            if (is_start_value(path->registers[__builtin_ctzll(left)], number))
                rule = (struct rule){.kind = RULE_REGISTER, .base = __builtin_ctzll(left)};
    }
    row_set_rule(row, number, rule);
}

static bool points_into_stack(const struct register_roles *roles, struct value value)
{
    return value.form == VALUE_SUM && value.base == roles->sp;
}

/* After a change of SP by an unknown amount, a callee-saved register holds the frame's place. */
static unsigned find_frame_base(const struct register_roles *roles, const struct path *path,
                                unsigned likely_base)
{
    if (likely_base < MAX_REGISTERS && points_into_stack(roles, path->registers[likely_base]))
        return likely_base;
    if (path_knows_sp(roles, path))
        return roles->sp;
    if (points_into_stack(roles, path->registers[roles->frame_pointer]))
        return roles->frame_pointer;
    for (uint64_t left = roles->callee_saved; left; left &= left - 1)
        if (points_into_stack(roles, path->registers[__builtin_ctzll(left)]))
            return __builtin_ctzll(left);
    return NO_REGISTER;
}

bool path_knows_sp(const struct register_roles *roles, const struct path *path)
{
    return points_into_stack(roles, path->registers[roles->sp]);
}

bool row_of_path_end(const struct unwindiff_space *space, const struct path *path, unsigned likely_base,
                     struct row *row)
{
    const struct register_roles *roles = &space->roles;
    int64_t pushed = arch_pushed_by_call(space->arch);
    unsigned base = find_frame_base(roles, path, likely_base);

    if (base == NO_REGISTER)
        return false;
    row_start(
        row,
        (struct rule){.kind = RULE_REGISTER, .base = base, .offset = pushed - path->registers[base].offset},
        usual_return_column(roles));
    row->is_return_signed = space->arch->signs_return_addresses;
    for (uint64_t left = preserved_registers(roles); left; left &= left - 1)
        set_keeper_rule(space, path, __builtin_ctzll(left), row);
    if (roles->link != NO_REGISTER)
        return true;

    struct value slot = {VALUE_SUM, roles->sp, 0};

    row_set_rule(row, roles->pc, (struct rule){.kind = RULE_OFFSET, .offset = -pushed});
    /* Code that pops or overwrites its return address has put it where the path cannot tell. */
    return row->cfa.offset >= pushed &&
           values_equal(load(path, slot), (struct value){VALUE_LOADED, roles->sp, 0});
}

bool path_has_made_frame(const struct unwindiff_space *space, const struct path *path)
{
    const struct register_roles *roles = &space->roles;
    struct value sp = path->registers[roles->sp];

    if (!points_into_stack(roles, sp) || sp.offset >= 0)
        return false;
    if (roles->link == NO_REGISTER)
        return (arch_pushed_by_call(space->arch) - sp.offset) % CALL_ALIGNMENT == 0;

    const struct store *slot = find_keeping_slot(roles, path, roles->link, 0);

    return slot && slot->address.offset < space->arch->default_row.save_area;
}
