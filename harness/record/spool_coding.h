/*
 * Samples and stacks as bytes, for this process alone. A sample leaves out the outer frames and the stack
 * memory that the one before had too.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_SPOOL_CODING_H
#define UNWINDIFF_HARNESS_RECORD_SPOOL_CODING_H

#include <glib.h>

#include "harness/record/shadow/shadow.h"

/* What a coder remembers of the last sample. One serves for writing or for reading. */
struct sample_coder;

struct sample_coder *sample_coder_create(void); /* g_free() frees it */

void spool_put_sample(GByteArray *batch, struct sample_coder *coder, const struct snapshot *snapshot,
                      const struct noted_stack *truth);
void spool_put_stack(GByteArray *batch, const struct stack *stack);

/* These move `*next` on. The snapshot borrows from the batch and from the coder. */
void spool_get_sample(const uint8_t **next, struct sample_coder *coder, struct snapshot *snapshot,
                      struct noted_stack *truth);
void spool_get_stack(const uint8_t **next, struct stack *stack);
void spool_get(const uint8_t **next, void *into, size_t size);

#endif
