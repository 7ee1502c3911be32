/* The instructions of a mapping, and the patterns of arch/frames.h that can be seen in them. */
#ifndef UNWINDIFF_UNWINDERS_BUILTIN_CODE_VIEW_H
#define UNWINDIFF_UNWINDERS_BUILTIN_CODE_VIEW_H

#include "unwinders/builtin/space.h"

/* All addresses here are run-time addresses. That of an instruction to be read has its mode in it. */
struct code_view {
    const struct arch *arch;
    const struct arch_frames *frames;
    uint64_t start;
    uint64_t size; /* 0 where the bytes are not known */
    const uint8_t *bytes;
    const struct mapping *mapping; /* if the bytes are known */
};

struct shape_match {
    const struct code_shape *shape;
    bool is_at_start;
    int pushed;
};

/* `mapping` may be NULL. */
struct code_view code_view_of(const struct unwindiff_space *space, const struct mapping *mapping);

/* Inlined by force, because GCC drops a call to a function that only prefetches. */
__attribute__((always_inline)) static inline void code_prefetch(const struct code_view *code,
                                                                uint64_t address)
{
    if (address - code->start < code->size)
        __builtin_prefetch(code->bytes + (address - code->start));
}

/* The mode of the instruction at an exact pc, by its symbol, or else by the look of the code. */
unsigned code_mode_at(const struct code_view *code, uint64_t pc);
/* Returns false if the architecture or the bytes do not tell what the instruction does. */
bool code_read_effect(const struct code_view *code, uint64_t address, struct instruction_effect *effect);
/* Whether an FDE or a symbol shows that the instruction before the address is its function's last. */
bool code_function_ends_at(const struct code_view *code, uint64_t address);
/* The first pattern of a list, which may be NULL, that ends exactly at an address; or NULL. */
const struct code_pattern *code_pattern_before(const struct code_view *code, const struct code_pattern *list,
                                               uint64_t address);
/* Where the direct call before a return address goes, or 0. Both addresses have their modes. */
uint64_t code_call_target(const struct code_view *code, uint64_t return_address);
/* Whether any pattern of a list ends at an address or up to `reach` bytes before it. */
bool code_pattern_near(const struct code_view *code, const struct code_pattern *list, uint64_t address,
                       unsigned reach);
bool code_starts_trampoline(const struct code_view *code, uint64_t address, struct shape_match *match);
/* Looks for a shape that has an instruction at the address: a signal trampoline, or else any other. */
bool code_match_shape(const struct code_view *code, uint64_t address, bool is_signal,
                      struct shape_match *match);

#endif
