/* One sample, and how much of what surrounds it is kept. It can be written as a capture at any stage. */
#ifndef UNWINDIFF_HARNESS_REDUCE_SPECIMEN_H
#define UNWINDIFF_HARNESS_REDUCE_SPECIMEN_H

#include "harness/capture/input.h"
#include "harness/capture/writer.h"

/* Each keeps what those before it do. */
enum module_extent {
    KEEP_NOTHING,
    KEEP_MAPPING, /* so an unwinder that gets there stops for a missing module, which is nobody's fault */
    KEEP_FILE,
    KEEP_DEBUG_FILE,
};

struct specimen {
    const struct input *input;
    const struct sample *sample;
    const struct stack *reference;
    /*
     * GDB, where it was served from the whole sample; or without a name. Its answer is stored, and so stands.
     */
    struct stored_unwinder referee;
    json_t *metadata; /* added to capture.json */

    struct snapshot snapshot;    /* its first range is `stack` */
    uint8_t *stack;              /* a copy, parts of which may be cleared */
    enum module_extent *extents; /* one for each module of the sample's address space */
};

/* Keeps everything. The input must stay at the sample, and the reference valid, for the specimen's life. */
void specimen_init(struct specimen *specimen, const struct input *input, const struct sample *sample,
                   const struct stack *reference);
void specimen_deinit(struct specimen *specimen);

const struct module *specimen_module(const struct specimen *specimen, size_t index);
/* Whether a frame of the reference lies in the module. */
bool specimen_passes_through(const struct specimen *specimen, const struct module *module);

enum file_placement {
    FILES_COPIED,
    FILES_LINKED, /* quick, and of no use on another machine */
};

bool specimen_write(const struct specimen *specimen, const char *path, enum file_placement placement,
                    GError **error);

#endif
