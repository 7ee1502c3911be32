/* What the readers of ARM and of Thumb instructions share. */
#ifndef UNWINDIFF_ARCH_ARM_EFFECTS_H
#define UNWINDIFF_ARCH_ARM_EFFECTS_H

#include "arch/bits.h"
#include "arch/frames.h"

enum {
    IP = 12,
    SP,
    LR,
    PC
};

/* A load or a store with a constant offset. */
struct transfer {
    unsigned base;
    int64_t offset;
    bool is_load, is_post_indexed, writes_back;
    unsigned count;
    unsigned registers[2];
    bool is_narrow; /* less than a word */
};

void arm_clobber(struct instruction_effect *effect, unsigned number);
/* target = base + offset. Either register may be the pc. */
void arm_add(struct instruction_effect *effect, unsigned target, unsigned base, int64_t offset);
void arm_jump_to_register(struct instruction_effect *effect, unsigned number);
void arm_transfer(struct instruction_effect *effect, struct transfer transfer);
/* The two kinds that have the same lower 28 bits in both instruction sets. */
void arm_read_multiple(uint32_t word, struct instruction_effect *effect);
void arm_read_coprocessor(uint32_t word, struct instruction_effect *effect);

void arm_read_arm(const uint8_t *code, struct instruction_effect *effect);
void arm_read_thumb(const uint8_t *code, uint64_t address, struct instruction_effect *effect);

#endif
