/* One sample, and how much of what surrounds it is kept. It can be written as a capture at any stage. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REDUCE_REDUCED_SAMPLE_H
#define UNWINDIFF_HARNESS_COMMANDS_REDUCE_REDUCED_SAMPLE_H

#include "harness/samples/capture/input.h"
#include "harness/samples/capture/writer.h"

/* Each keeps what those before it do. */
enum module_extent {
    KEEP_NOTHING,
    KEEP_MAPPING, /* so an unwinder that gets there stops for a missing module, which is nobody's fault */
    KEEP_FILE,
    KEEP_DEBUG_FILE,
};

struct reduced_sample {
    const struct input *input;
    const struct sample *sample;
    const struct stack *reference;
    /*
     * GDB, where it was served from the whole sample; or without a name. Its answer is stored, and so stands.
     */
    struct stored_unwinder stored_reference;
    json_t *metadata; /* added to capture.json */

    struct snapshot snapshot;    /* its first range is `stack` */
    uint8_t *stack;              /* a copy, parts of which may be cleared */
    enum module_extent *extents; /* one for each module of the sample's address space */
    /* The numbers of the samples that go before it, as uint64_t and in order. They are kept whole. */
    GArray *earlier;
    const char *symfs; /* with which the input is opened again for them */
};

/*
 * Keeps everything. The input must stay at the sample, and the reference valid, for the reduced sample's
 * life.
 */
void reduced_sample_init(struct reduced_sample *reduced, const struct input *input,
                         const struct sample *sample, const struct stack *reference);
void reduced_sample_deinit(struct reduced_sample *reduced);

const struct module *reduced_sample_module(const struct reduced_sample *reduced, size_t index);
/* All that there is of a module. */
enum module_extent module_whole_extent(const struct module *module);
/* Whether a frame of the sample's stack lies in the module. */
bool stack_passes_through(const struct stack *stack, const struct sample *sample,
                          const struct module *module);

#endif
