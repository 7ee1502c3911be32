#include "harness/audit/term.h"

/* Lower addresses are too like ordinary numbers. */
#define LOWEST_ADDRESS 256
#define MAX_TABLE_SHIFT 7

bool term_is_address(const struct binary *binary, struct term term)
{
    uint64_t address = arch_word(binary->arch, term.offset);

    return term_is_number(term) && address >= MAX(binary->low, LOWEST_ADDRESS) && address <= binary->high;
}

/* A new value, with the doubts that there are about what it was made from. */
static struct term derived(struct term from, struct term other, uint32_t name)
{
    struct term term = computed_term(name);

    term.is_doubtful = from.is_doubtful | other.is_doubtful;
    term.is_loaded = term_is_loaded(from) || term_is_loaded(other);
    return term;
}

static bool is_linear(struct term term)
{
    return term.kind <= TERM_COMPUTED;
}

static struct term plus_constant(const struct binary *binary, struct term term, struct term constant,
                                 int64_t factor, uint32_t name)
{
    int64_t extent = term.extent + (uint64_t)constant.extent * factor;

    if (constant.extent && (!is_linear(term) || extent > MAX_EXTENT || extent < -MAX_EXTENT))
        return doubtful_term(name);
    term.extent = extent;
    return term_plus(binary, term, (uint64_t)constant.offset * factor);
}

static struct term scaled_index(const struct binary *binary, struct term index, unsigned shift)
{
    if (is_linear(index) || index.shift + shift >= 64)
        return (struct term){.kind = TERM_INDEX, .shift = shift};
    index.shift += shift;
    return term_plus(binary, index, ((uint64_t)index.offset << shift) - index.offset);
}

struct term term_sum(const struct binary *binary, struct term base, struct term index, unsigned shift,
                     bool subtracts, uint32_t name)
{
    uint64_t factor = (subtracts ? UINT64_MAX : 1) << shift;

    if (index.kind == TERM_CONSTANT)
        return plus_constant(binary, base, index, factor, name);
    if (base.kind == TERM_CONSTANT && factor == 1)
        return plus_constant(binary, index, base, 1, name);
    if (term_is_number(base) && !subtracts)
        return term_plus(binary, scaled_index(binary, index, shift), base.offset);
    if (subtracts && !shift && is_linear(base) && terms_share_base(base, index))
        return term_plus(binary, constant_term(base.offset), -(uint64_t)index.offset);

    struct term sum = derived(base, index, name);

    sum.is_stack = term_is_on_stack(binary, base) != term_is_on_stack(binary, index);
    if (!is_linear(base) || !is_linear(index) || base.extent || index.extent)
        return sum;
    /* The same sum gets the same name, so that a CFA's expression finds the slot that the code has written.
     */
    sum.name =
        mixed_name(mixed_name((uint64_t)base.name << 32 | index.name, factor), base.kind << 3 | index.kind);
    return term_plus(binary, sum, base.offset + index.offset * factor);
}

struct term term_masked(const struct binary *binary, struct term term, int64_t mask, uint32_t name)
{
    if (term_is_number(term))
        return constant_term(term.offset & mask);
    if (mask > 0 && mask >> __builtin_ctzll(mask) < MAX_EXTENT) {
        struct term index = {.kind = TERM_INDEX,
                             .shift = __builtin_ctzll(mask),
                             .extent = (mask >> __builtin_ctzll(mask)) + 1};
        bool is_within = term.kind == TERM_INDEX && term.extent && !term.offset &&
                         term.shift == index.shift && term.extent <= index.extent &&
                         !(index.extent & (index.extent - 1));

        return is_within ? term : index;
    }

    struct term masked = derived(term, term, name);

    masked.is_stack = term_is_on_stack(binary, term);
    return masked;
}

struct term term_extended(const struct binary *binary, struct term term, unsigned size, bool is_signed,
                          uint32_t name)
{
    unsigned unused = 64 - 8 * size;
    uint64_t high = (uint64_t)term.offset << unused;

    if (size >= binary->arch->word_size || (term.kind == TERM_CONSTANT && term.extent))
        return term;
    if (term.kind == TERM_CONSTANT)
        return constant_term(is_signed ? (int64_t)high >> unused : (int64_t)(high >> unused));
    if (term.kind == TERM_ELEMENT && !term.shift && !term.offset && 1u << term.size <= size) {
        if (1u << term.size == size)
            term.is_signed = is_signed;
        return term;
    }
    if (term.kind == TERM_INDEX && term.offset >= 0 && term.shift <= MAX_TABLE_SHIFT &&
        (size == 4 ||
         (term.extent && !term.offset && !term.shift && term.extent <= 1 << (8 * size - is_signed))))
        return term;
    return size == 1 && !is_signed ? (struct term){.kind = TERM_INDEX, .extent = 256}
                                   : derived(term, term, name);
}

struct term term_shifted_right(struct term term, unsigned shift, uint32_t name)
{
    if (term_is_number(term))
        return constant_term((uint64_t)term.offset >> shift);
    if (is_linear(term) || term.shift < shift || term.offset)
        return derived(term, term, name);
    term.shift -= shift;
    return term;
}

struct term term_element(const struct binary *binary, struct term address, unsigned size, bool is_signed,
                         uint32_t name)
{
    uint64_t place = arch_word(binary->arch, address.offset) - binary->low;
    /* An unknown value plus an address past the code is taken for an index that has been scaled. */
    bool is_unknown = address.kind == TERM_ENTRY || address.kind == TERM_COMPUTED;

    if ((is_unknown && (address.is_doubtful || term_is_on_stack(binary, address) ||
                        place + binary->low < binary->code_end)) ||
        address.shift > MAX_TABLE_SHIFT || !term_is_address(binary, constant_term(address.offset)) ||
        place > UINT32_MAX || !size || size > binary->arch->word_size || size & (size - 1)) {
        struct term loaded = loaded_term(name);

        loaded.is_doubtful = address.is_doubtful;
        return loaded;
    }
    return (struct term){.kind = TERM_ELEMENT,
                         .name = place,
                         .extent =
                             address.kind == TERM_INDEX ? address.extent : address.kind == TERM_CONSTANT,
                         .is_checked = address.kind == TERM_INDEX && address.is_checked,
                         .stride = is_unknown ? __builtin_ctz(size) : address.shift,
                         .size = __builtin_ctz(size),
                         .is_signed = is_signed};
}

struct term terms_joined(const struct binary *binary, struct term one, struct term other, uint32_t name)
{
    struct term wider = one, joined = derived(one, other, name);

    wider.extent = other.extent;
    wider.is_checked = other.is_checked;
    if (!is_linear(one) && terms_are_equal(wider, other)) {
        wider.extent = one.extent && other.extent ? MAX(one.extent, other.extent) : 0;
        wider.is_checked = one.is_checked & other.is_checked;
        return wider;
    }
    joined.is_stack = term_is_on_stack(binary, one) || term_is_on_stack(binary, other);
    return joined;
}
