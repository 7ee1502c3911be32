/* The module and the function that a frame is in. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_FRAME_PLACE_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_FRAME_PLACE_H

#include "harness/samples/maps/sample.h"

struct frame_place {
    const struct module *module; /* NULL if none holds the frame's code */
    struct symbol symbol;        /* its name is NULL if there is none */
};

/* A return address may be the first byte of the next function, so it goes by the call before it. */
struct frame_place frame_place(const struct address_space *space, uint64_t pc, enum frame_kind kind);

#endif
