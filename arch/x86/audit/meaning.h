/* x86 instructions in both modes, decoded by Zydis. */
#ifndef UNWINDIFF_ARCH_X86_AUDIT_MEANING_H
#define UNWINDIFF_ARCH_X86_AUDIT_MEANING_H

#include "arch/meaning.h"

struct x86_mode {
    unsigned word_size;
    uint8_t numbers[16]; /* our number of each register, in the order of the encoding */
};

void x86_decode(const struct x86_mode *mode, const uint8_t *code, size_t size, struct meaning *meaning);
void x86_print(const struct x86_mode *mode, const uint8_t *code, size_t size, uint64_t address, char *text,
               size_t room);

#endif
