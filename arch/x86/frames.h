/* The parts of arch/frames.h that i386 and x86_64 share. */
#ifndef UNWINDIFF_ARCH_X86_FRAMES_H
#define UNWINDIFF_ARCH_X86_FRAMES_H

#include "arch/frames.h"

extern const struct code_pattern x86_call_patterns[];

/* `numbers` is indexed by a register's number in the instruction encoding. */
bool x86_read_effect(const uint8_t *code, unsigned word_size, const uint8_t *numbers,
                     struct instruction_effect *effect);

#endif
