/* A frame with its names, as every view of a stack shows it. */
#ifndef UNWINDIFF_HARNESS_RESULTS_FRAME_JSON_H
#define UNWINDIFF_HARNESS_RESULTS_FRAME_JSON_H

#include <jansson.h>

#include "harness/samples/maps/sample.h"

struct frame_place {
    const struct module *module; /* NULL if none holds the frame's code */
    struct symbol symbol;        /* its name is NULL if there is none */
};

/* A return address may be the first byte of the next function, so it goes by the call before it. */
struct frame_place frame_place(const struct address_space *space, uint64_t pc, enum frame_kind kind);

/*
 * "pc", "sp" if it is known, "kind", "method", "module", "offset" and "symbol"; the last three are null if
 * they are not known. With `with_registers`, "registers" too.
 */
json_t *frame_json(const struct sample *sample, const struct frame *frame, bool with_registers);
/* An array of them, innermost first. */
json_t *frames_json(const struct sample *sample, const struct stack *stack, bool with_registers);

#endif
