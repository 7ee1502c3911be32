/* A frame with its names, as the results and `unwind --format jsonl` have it. */
#ifndef UNWINDIFF_HARNESS_RESULTS_FRAME_JSON_H
#define UNWINDIFF_HARNESS_RESULTS_FRAME_JSON_H

#include <jansson.h>

#include "harness/samples/maps/sample.h"

/*
 * "pc", "sp" if it is known, "kind", "method", "module", "offset" and "symbol"; the last three are null if
 * they are not known. With `with_registers`, "registers" too.
 */
json_t *frame_json(const struct sample *sample, const struct frame *frame, bool with_registers);
/* An array of them, innermost first. */
json_t *frames_json(const struct sample *sample, const struct stack *stack, bool with_registers);

#endif
