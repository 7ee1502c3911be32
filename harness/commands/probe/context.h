/*
 * Where a location is evaluated: at an address alone, which gives formulas over the registers, or in a
 * frame of a sample, which gives numbers. One evaluator serves both, so the two cannot drift apart.
 */
#ifndef UNWINDIFF_HARNESS_COMMANDS_PROBE_CONTEXT_H
#define UNWINDIFF_HARNESS_COMMANDS_PROBE_CONTEXT_H

#include "harness/commands/probe/fault.h"
#include "harness/commands/probe/program.h"
#include "harness/samples/maps/sample.h"

#define PROBE_MAX_LOADS 12

enum probe_base {
    BASE_ZERO,
    BASE_REGISTER,
    BASE_LOAD_BIAS,
};

/*
 * All that the fetch syntax can compute: start with the base; for each load, add its offset and read a word
 * there; then add the addend. In a frame of a sample, every term is a constant.
 */
struct probe_term {
    enum probe_base base;
    const struct arch_register *base_register;
    unsigned load_count;
    uint64_t load_offsets[PROBE_MAX_LOADS];
    uint64_t addend;
};

struct probe_context {
    const struct probe_program *program;
    Dwarf_Die subprogram;
    uint64_t address; /* an ELF virtual address; in a caller's frame, inside the call instruction */

    const struct sample *sample; /* NULL outside a sample, and then the rest is unset */
    const struct stack *stack;
    size_t frame;
    uint64_t bias;
};

static inline struct probe_term probe_constant(uint64_t value)
{
    return (struct probe_term){.addend = value};
}

static inline bool probe_is_constant(const struct probe_term *term)
{
    return term->base == BASE_ZERO && term->load_count == 0;
}

static inline uint64_t probe_low_bits(uint64_t value, uint64_t count)
{
    return count < 64 ? value & ((UINT64_C(1) << count) - 1) : value;
}

/* `count` is 1 to 64. */
static inline int64_t probe_sign_extend(uint64_t value, uint64_t count)
{
    return (int64_t)(value << (64 - count)) >> (64 - count);
}

/* These fail with a PROBE_FAULT. */
bool probe_register(const struct probe_context *context, uint64_t number, struct probe_term *term,
                    GError **error);
struct probe_term probe_relocate(const struct probe_context *context, uint64_t address);
/* Replaces an address by the `size` bytes that it points at, 8 at most. */
bool probe_load(const struct probe_context *context, struct probe_term *term, unsigned size, GError **error);

#endif
