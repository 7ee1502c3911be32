/* The instructions that matter to the recorder are encoded alike in 32- and 64-bit x86. */
#ifndef UNWINDIFF_ARCH_X86_EXECUTION_H
#define UNWINDIFF_ARCH_X86_EXECUTION_H

#include "arch/execution.h"

struct instruction x86_decode_32(const uint8_t *code, unsigned mode);
struct instruction x86_decode_64(const uint8_t *code, unsigned mode);

#endif
