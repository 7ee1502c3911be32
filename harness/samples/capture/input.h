/* A command's INPUT: a capture, a perf.data file, or "-". It is read once, in order. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_CAPTURE_INPUT_H
#define UNWINDIFF_HARNESS_SAMPLES_CAPTURE_INPUT_H

#include <jansson.h>

#include "harness/samples/maps/recording.h"

struct input;

/* `symfs` may be NULL. A capture's own root/ is its default. Fails for a capture that is damaged. */
struct input *input_open(const char *path, const char *symfs, GError **error);
void input_close(struct input *input);

typedef struct input input_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(input_t, input_close)

/*
 * Sets `*sample` to NULL at the end. Fails on Ctrl-C, and once descriptors or memory have run out.
 * Where the architecture signs return addresses, every sample has an EXTRA_PAUTH_MASK.
 */
bool input_next(struct input *input, const struct sample **sample, GError **error);
/* Before the first sample. Has up to `count` more samples read early, as long as no address space changes. */
void input_read_ahead(struct input *input, size_t count);
/* The current sample, and those that have been read ahead. */
const struct sample *const *input_upcoming(const struct input *input, size_t *count);
/* Reads on to the sample with this index, and fails if there is none. */
bool input_advance_to(struct input *input, uint64_t index, const struct sample **sample, GError **error);

bool input_has_truth(const struct input *input);
/* The current sample's true stack, or NULL if the input has none. Its status may be STACK_UNKNOWN. */
const struct stack *input_truth(const struct input *input);

/* The names of the unwinders whose answers are stored in the capture; ends with NULL. */
const char *const *input_stored_unwinders(const struct input *input);
/* The answer of one of them for the current sample. Its status may be STACK_UNASKED. */
const struct stack *input_stored_answer(const struct input *input, const char *name);

/* As the user gave it. */
const char *input_path(const struct input *input);
/* The perf.data file, and the folder that stands for the root (or NULL). */
const char *input_perf_data(const struct input *input);
const char *input_symfs(const struct input *input);
/* capture.json, or NULL if the input is not a capture. */
const json_t *input_metadata(const struct input *input);
struct recording *input_recording(const struct input *input);
/* SHA-256 of the samples' files, in hex; NULL for a pipe. It is computed at the first call. */
const char *input_content_hash(struct input *input);

#endif
