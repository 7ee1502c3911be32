/*
 * Writes a capture, as docs/captures.md lays it out. It grows under a temporary name beside its
 * destination, and takes that name only when it is whole.
 */
#ifndef UNWINDIFF_HARNESS_SAMPLES_CAPTURE_WRITER_H
#define UNWINDIFF_HARNESS_SAMPLES_CAPTURE_WRITER_H

#include <jansson.h>

#include "harness/samples/capture/destination.h"
#include "harness/samples/perf/writer.h"
#include "unwinders/stack.h"

struct capture_writer;

struct capture_writer *capture_writer_create(const char *path, const struct perf_writer_options *options,
                                             GError **error);
/* The object that becomes capture.json. The caller may add members until the writer is finished. */
json_t *capture_writer_metadata(struct capture_writer *writer);
/* The absolute path of root/ while it is being written. */
const char *capture_writer_root(const struct capture_writer *writer);

/* These put a file in root/ under its recorded path, unless one is there already. */
bool capture_writer_add_file(struct capture_writer *writer, const char *recorded_path, const char *host_path,
                             GError **error);
bool capture_writer_add_bytes(struct capture_writer *writer, const char *recorded_path, const void *bytes,
                              size_t size, GError **error);

/* As perf_writer_set_process(). */
bool capture_writer_set_process(struct capture_writer *writer, uint32_t pid, uint32_t parent, GError **error);
/* Applies to the samples that are added after it. */
bool capture_writer_add_mapping(struct capture_writer *writer, const struct perf_mapping *mapping,
                                GError **error);

/*
 * Adds the next sample. What perf.data cannot hold (the ranges after the first, the authentication
 * mask) is stored beside it. `truth` is NULL in every sample of a capture that has no true stacks.
 * A true stack that ends with another stop than STOP_ROOT says nothing about the frames beyond it.
 */
bool capture_writer_add_sample(struct capture_writer *writer, uint32_t tid, const struct snapshot *snapshot,
                               const struct stack *truth, GError **error);

/* An unwinder that was asked while the program ran, and so saw all of memory: GDB, or an in-process one. */
struct stored_unwinder {
    const char *name;
    const char *version;
    const char *api;
};

/* Must come before the unwinder's first answer. */
bool capture_writer_add_unwinder(struct capture_writer *writer, const struct stored_unwinder *unwinder,
                                 GError **error);
/* The answer for the sample that was added last. A sample without one is unasked. */
bool capture_writer_add_answer(struct capture_writer *writer, const char *name, const struct stack *answer,
                               GError **error);

bool capture_writer_finish(struct capture_writer *writer, GError **error);
/* Removes an unfinished capture. */
void capture_writer_destroy(struct capture_writer *writer);
/* Where the copy of a recorded file is until the capture is finished. The caller frees it. */
char *capture_writer_stored_path(const struct capture_writer *writer, const char *recorded_path);

#endif
