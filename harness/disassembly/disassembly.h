/* Instructions as text, from the architecture's objdump. */
#ifndef UNWINDIFF_HARNESS_DISASSEMBLY_DISASSEMBLY_H
#define UNWINDIFF_HARNESS_DISASSEMBLY_DISASSEMBLY_H

#include <glib.h>

#include "arch/arch.h"

struct instruction_text {
    uint64_t address;
    char *text; /* valid UTF-8 */
};

/* An array of struct instruction_text for the ELF virtual addresses from `start` to before `end`. */
GArray *disassemble(const struct arch *arch, const char *path, uint64_t start, uint64_t end, GError **error);
/* An empty array of that kind. */
GArray *instruction_texts_new(void);

#endif
