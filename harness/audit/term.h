/* A term is what the audit knows of a value: a constant, or a value that it has named, plus an offset. */
#ifndef UNWINDIFF_HARNESS_AUDIT_TERM_H
#define UNWINDIFF_HARNESS_AUDIT_TERM_H

#include "harness/audit/binary.h"

enum term_kind {
    TERM_CONSTANT,
    TERM_ENTRY, /* what register `name` held at the function's entry. For the pc, that is the return address
                 */
    TERM_COMPUTED, /* anything else. Two terms of the same name stand for the same value */
    TERM_INDEX,    /* i << shift, for some i below `extent` */
    TERM_ELEMENT,  /* table[i] << shift. The table lies `name` bytes into the binary */
};

#define MAX_EXTENT 2047

/* It has no padding, so that two words compare it. */
struct term {
    int64_t offset;
    uint32_t name;
    int32_t extent : 12; /* for an index or an element, 0 is unknown; otherwise a number of vector lengths to
                            add */
    uint32_t kind : 3, shift : 6;
    uint32_t stride : 3, size : 2; /* of a table's elements, as powers of two */
    uint32_t is_signed : 1;        /* an element has a sign, or a return address an authentication code */
    uint32_t is_checked : 1;       /* the extent is from a comparison, and not just from a mask */
    /* Of a computed value. */
    uint32_t is_doubtful : 1; /* the audit has lost track, so it may equal any other */
    uint32_t is_loaded : 1;   /* from a place that the audit does not track */
    uint32_t
        is_remade : 1;     /* from a caller's value, on one path and with all its bits, so it may be undone */
    uint32_t is_stack : 1; /* SP, moved by an amount that is not known */
};

static inline bool terms_are_equal(struct term one, struct term other)
{
    return memcmp(&one, &other, sizeof one) == 0;
}

/* Whether the two differ by their offsets alone. */
static inline bool terms_share_base(struct term one, struct term other)
{
    one.offset = other.offset;
    return terms_are_equal(one, other);
}

static inline struct term constant_term(int64_t value)
{
    return (struct term){.offset = value};
}

static inline struct term entry_term(unsigned number)
{
    return (struct term){.kind = TERM_ENTRY, .name = number};
}

static inline uint32_t mixed_name(uint64_t first, uint64_t second)
{
    uint64_t bits = first * UINT64_C(0x9e3779b97f4a7c15) + second;

    return (bits ^ bits >> 31) * UINT64_C(0xd6e8feb86659fd93) >> 32;
}

static inline struct term computed_term(uint32_t name)
{
    return (struct term){.kind = TERM_COMPUTED, .name = name};
}

static inline struct term doubtful_term(uint32_t name)
{
    return (struct term){.kind = TERM_COMPUTED, .name = name, .is_doubtful = true};
}

static inline struct term loaded_term(uint32_t name)
{
    return (struct term){.kind = TERM_COMPUTED, .name = name, .is_loaded = true};
}

static inline bool term_is_number(struct term term)
{
    return term.kind == TERM_CONSTANT && !term.extent;
}

static inline bool term_is_loaded(struct term term)
{
    return term.is_loaded || term.kind == TERM_ELEMENT;
}

/* Whether it is a known distance from SP at the entry. */
static inline bool term_is_in_frame(const struct binary *binary, struct term term)
{
    return term.kind == TERM_ENTRY && term.name == arch_sp(binary->arch);
}

static inline bool term_is_on_stack(const struct binary *binary, struct term term)
{
    return term.is_stack || term_is_in_frame(binary, term);
}

/* Whether an SP of this value may be back where it was. One that has simply been loaded is on another stack.
 */
static inline bool term_is_moved(struct term term)
{
    return term.kind == TERM_COMPUTED && (term.is_stack || !term.is_loaded);
}

/* Offsets are kept with their sign, whatever the size of a word. */
static inline struct term term_plus(const struct binary *binary, struct term term, uint64_t offset)
{
    offset += term.offset;
    term.offset = binary->arch->word_size == 4 ? (int32_t)offset : (int64_t)offset;
    return term;
}

/* Whether it is a constant that may be an address in the file. */
bool term_is_address(const struct binary *binary, struct term term);
/* In the functions below, a result that has no better description gets `name`. */
/* base + (index << shift), or minus that. */
struct term term_sum(const struct binary *binary, struct term base, struct term index, unsigned shift,
                     bool subtracts, uint32_t name);
struct term term_masked(const struct binary *binary, struct term term, int64_t mask, uint32_t name);
struct term term_extended(const struct binary *binary, struct term term, unsigned size, bool is_signed,
                          uint32_t name);
struct term term_shifted_right(struct term term, unsigned shift, uint32_t name);
/* What is loaded from an address that is not on the stack. */
struct term term_element(const struct binary *binary, struct term address, unsigned size, bool is_signed,
                         uint32_t name);
/* What is known where two paths meet that bring different terms. */
struct term terms_joined(const struct binary *binary, struct term one, struct term other, uint32_t name);

#endif
