#include "harness/audit/state.h"

#include "harness/audit/slots.h"

void state_push(const struct binary *binary, struct state *state, struct term term)
{
    struct term *sp = &state->registers[arch_sp(binary->arch)];

    *sp = term_plus(binary, *sp, -(uint64_t)binary->arch->word_size);
    slots_store(binary, state, *sp, binary->arch->word_size, term, false);
}

void state_start(const struct binary *binary, struct state *state, unsigned link, int64_t pushed)
{
    const struct arch *arch = binary->arch;
    struct term return_address = entry_term(arch_pc(arch));

    memset(state, 0, offsetof(struct state, slots));
    state->comparison.left = NO_REGISTER;
    state->moved = ~binary->preserved;
    for (size_t i = 0; i < arch->register_count; i++)
        if (arch->registers[i].number != arch_pc(arch))
            state->registers[arch->registers[i].number] = entry_term(arch->registers[i].number);
    state->registers[arch_sp(arch)].offset = -pushed;
    if (link != NO_REGISTER)
        state->registers[link] = return_address;
    if (link == NO_REGISTER || pushed)
        slots_store(binary, state, term_plus(binary, true_cfa(binary), -(uint64_t)arch->word_size),
                    arch->word_size, return_address, false);
}

static struct term read_register(const struct state *state, unsigned number, uint32_t name)
{
    return number <= TEMPORARY     ? state->registers[number]
           : number == NO_REGISTER ? constant_term(0)
                                   : loaded_term(name);
}

static void write_register(struct state *state, unsigned number, struct term term)
{
    state->registers[number] = term;
    if (term.kind == TERM_ENTRY && term.name != number)
        state->moved |= register_bit(term.name);
    if (number == state->comparison.left || number == state->comparison.right)
        state->comparison.left = NO_REGISTER;
}

static struct term sum_of(const struct binary *binary, const struct state *state, const struct effect *effect,
                          uint32_t name)
{
    struct term sum = read_register(state, effect->base, name);

    if (effect->index != NO_REGISTER)
        sum = term_sum(binary, sum, read_register(state, effect->index, name), effect->shift,
                       effect->subtracts, name);
    if (effect->vectors)
        sum = term_sum(binary, sum, (struct term){.extent = effect->vectors}, 0, false, name);
    return term_plus(binary, sum, effect->offset);
}

/* For an effect that gives a register a value from other registers. */
static struct term compute(const struct binary *binary, const struct state *state,
                           const struct effect *effect, uint32_t name)
{
    struct term source = read_register(state, effect->base, name);

    switch (effect->kind) {
    case EFFECT_SUM:
        return sum_of(binary, state, effect, name);
    case EFFECT_EXTEND:
        return term_extended(binary, source, effect->size, effect->is_signed, name);
    case EFFECT_MASK:
        return term_masked(binary, source, effect->offset, name);
    case EFFECT_SHIFT_RIGHT:
        return term_shifted_right(source, effect->shift, name);
    default:
        if (!is_callers(source, arch_pc(binary->arch)))
            return doubtful_term(name);
        source.is_signed = effect->kind == EFFECT_SIGN;
        return source;
    }
}

/* Returns whether what is computed from the term is remade. */
static unsigned note_input(const struct binary *binary, struct state *state, struct term term)
{
    state->mixed |= tracked_in(binary, term);
    return is_saved_value(binary, term) || term.is_remade;
}

static void apply_effect(const struct binary *binary, struct state *state, const struct effect *effect,
                         uint32_t name)
{
    if (effect->kind == EFFECT_COMPARE) {
        state->comparison = (struct comparison){effect->base, effect->index, effect->offset};
    } else if (effect->kind == EFFECT_STORE) {
        struct term content =
            effect->target == NO_REGISTER ? computed_term(name) : read_register(state, effect->target, name);

        /* Data in an array is taken to stay within it. */
        if (effect->index == NO_REGISTER || tracked_in(binary, content) || content.is_doubtful)
            slots_store(binary, state, sum_of(binary, state, effect, name), effect->size, content,
                        effect->base != arch_sp(binary->arch));
    } else if (effect->kind == EFFECT_LOAD) {
        write_register(state, effect->target,
                       state_load(binary, state, sum_of(binary, state, effect, ~name), effect->size,
                                  effect->is_signed, name));
    } else {
        struct term result = compute(binary, state, effect, name);

        if (result.kind == TERM_COMPUTED && effect->kind == EFFECT_SUM)
            result.is_remade |= note_input(binary, state, read_register(state, effect->base, name)) |
                                note_input(binary, state, read_register(state, effect->index, name));
        write_register(state, effect->target, result);
    }
}

void state_execute(const struct binary *binary, struct state *state, const struct meaning *meaning,
                   uint64_t address)
{
    struct term result = {.kind = TERM_COMPUTED, .is_loaded = meaning->reads_elsewhere};

    if (meaning->changes_flags)
        state->comparison.left = NO_REGISTER;
    for (uint64_t left = meaning->read; left; left &= left - 1) {
        struct term source = state->registers[__builtin_ctzll(left)];

        result.is_doubtful |= source.is_doubtful;
        result.is_loaded |= term_is_loaded(source);
        result.is_remade |= note_input(binary, state, source) && !meaning->is_narrow;
        if (meaning->writes_elsewhere)
            note_copy(binary, state, source);
    }
    for (size_t i = 0; i < meaning->effect_count; i++)
        apply_effect(binary, state, &meaning->effects[i], mixed_name(address, MAX_REGISTERS + i));
    for (uint64_t left = meaning->written; left; left &= left - 1) {
        result.name = mixed_name(address, __builtin_ctzll(left));
        write_register(state, __builtin_ctzll(left), result);
    }
}

void state_call(const struct binary *binary, struct state *state, uint64_t address)
{
    const struct arch *arch = binary->arch;
    uint64_t kept = binary->preserved | register_bit(arch_sp(arch)) | register_bit(arch_pc(arch));

    state->comparison.left = NO_REGISTER;
    for (uint64_t left = arch_all_registers(arch) & ~kept; left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);
        struct term *term = &state->registers[number];

        /* Code that reads such a register again knows that its callee leaves it alone. No row can know that.
         */
        if (number != binary->system_call_result && number != binary->link && term_is_address(binary, *term))
            continue;
        if (number != binary->link && (tracked_in(binary, *term) || term->is_doubtful))
            *term = doubtful_term(mixed_name(address, number));
        else
            *term = loaded_term(mixed_name(address, number));
    }
    slots_forget(binary, state);
}

/* A probe loop ends when SP has come down to a limit. */
static bool assume_equal(const struct binary *binary, struct state *state, struct term known,
                         struct term moved)
{
    if (!term_is_in_frame(binary, known))
        return true;
    /* Only SP is sure to be up to date: a callee may have changed a pointer that was kept in a slot. */
    if (terms_share_base(known, moved))
        return known.offset == moved.offset ||
               !terms_are_equal(moved, state->registers[arch_sp(binary->arch)]);
    for (size_t i = 0; moved.is_stack && !moved.is_doubtful && i < TEMPORARY; i++)
        if (terms_share_base(state->registers[i], moved))
            state->registers[i] =
                term_plus(binary, known, (uint64_t)state->registers[i].offset - moved.offset);
    return true;
}

static void assume_below(const struct binary *binary, struct state *state, unsigned number, struct term limit,
                         bool may_equal)
{
    if (number == NO_REGISTER || !term_is_number(limit) || (uint64_t)limit.offset >= MAX_EXTENT ||
        limit.offset + may_equal == 0)
        return;

    struct term *term = &state->registers[number];

    if (!tracked_in(binary, *term) && !term->is_stack && !term_is_address(binary, *term))
        *term = (struct term){.kind = TERM_INDEX, .extent = limit.offset + may_equal, .is_checked = true};
}

bool state_assume(const struct binary *binary, struct state *state, enum condition condition)
{
    struct comparison comparison = state->comparison;

    if (comparison.left == NO_REGISTER)
        return true;

    struct term left = state->registers[comparison.left];
    struct term right = comparison.right == NO_REGISTER ? constant_term(comparison.number)
                                                        : state->registers[comparison.right];

    if (condition == IF_EQUAL)
        return assume_equal(binary, state, left, right) && assume_equal(binary, state, right, left);
    if (condition == IF_BELOW || condition == IF_NOT_ABOVE)
        assume_below(binary, state, comparison.left, right, condition == IF_NOT_ABOVE);
    else if (condition == IF_ABOVE || condition == IF_NOT_BELOW)
        assume_below(binary, state, comparison.right, left, condition == IF_NOT_BELOW);
    return true;
}

bool state_join(const struct binary *binary, struct state *into, const struct state *from, uint64_t address,
                bool is_loop)
{
    const struct arch *arch = binary->arch;
    struct term sp = into->registers[arch_sp(arch)], other_sp = from->registers[arch_sp(arch)];
    /* No correct function gets here with two depths, unless it has a frame pointer. So one path may never be
     * taken. */
    bool is_doubtful = !is_loop && !terms_are_equal(sp, other_sp);
    uint64_t copied = into->copied, mixed = into->mixed, moved = into->moved;
    bool has_changed =
        from->may_be_new_thread > into->may_be_new_thread || from->is_speculative < into->is_speculative;

    into->may_be_new_thread |= from->may_be_new_thread;
    into->is_speculative &= from->is_speculative;
    into->copied |= from->copied;
    into->mixed |= from->mixed;
    into->moved |= is_doubtful ? UINT64_MAX : from->moved;
    if (into->comparison.left != NO_REGISTER &&
        (into->comparison.left != from->comparison.left || into->comparison.right != from->comparison.right ||
         into->comparison.number != from->comparison.number)) {
        into->comparison.left = NO_REGISTER;
        has_changed = true;
    }
    for (unsigned number = 0; number <= arch->registers[arch->register_count - 1].number; number++) {
        struct term *term = &into->registers[number];

        if (terms_are_equal(*term, from->registers[number]))
            continue;

        struct term other = from->registers[number];
        uint32_t name = mixed_name(~address, number);

        /* Most often a scratch register brings yet another value, and nothing is left to learn. */
        if (term->name == name && term->kind == TERM_COMPUTED && term->is_loaded && !is_doubtful &&
            !term->offset && !other.is_doubtful && !term_is_on_stack(binary, other))
            continue;

        struct term joined = terms_joined(binary, *term, other, name);

        joined.is_doubtful |= is_doubtful && joined.kind == TERM_COMPUTED;
        has_changed |= !terms_are_equal(*term, joined);
        *term = joined;
    }
    has_changed |= slots_join(binary, into, from, is_doubtful);
    return has_changed || into->copied != copied || into->mixed != mixed || into->moved != moved;
}
