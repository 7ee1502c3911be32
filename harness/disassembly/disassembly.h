/* Instructions as text, from the architecture's objdump. */
#ifndef UNWINDIFF_HARNESS_DISASSEMBLY_DISASSEMBLY_H
#define UNWINDIFF_HARNESS_DISASSEMBLY_DISASSEMBLY_H

#include <glib.h>
#include <jansson.h>

#include "arch/arch.h"

/* An array of {"offset", "text"} for the ELF virtual addresses from `start` to before `end`. */
json_t *disassemble(const struct arch *arch, const char *path, uint64_t start, uint64_t end, GError **error);

#endif
