/* The meaning and the text of instructions. A decoder belongs to one thread. */
#ifndef UNWINDIFF_HARNESS_AUDIT_DECODER_H
#define UNWINDIFF_HARNESS_AUDIT_DECODER_H

#include <glib.h>

#include "arch/meaning.h"

struct decoder;

/* NULL for an architecture that is not audited. */
const struct arch_meaning *arch_meaning(const struct arch *arch);

/* Fails if the architecture needs LLVM's library, and that cannot be loaded. */
struct decoder *decoder_create(const struct arch *arch, uint64_t code_size, GError **error);
void decoder_destroy(struct decoder *decoder);

/*
 * `size` is not 0. Afterwards the destination is an address, and no effect counts from the instruction's own.
 * What cannot be decoded is CONTROL_UNKNOWN.
 */
void decoder_read(struct decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
                  struct meaning *meaning);
/* The caller frees it. */
char *decoder_text(struct decoder *decoder, const uint8_t *code, size_t size, uint64_t address);

#endif
