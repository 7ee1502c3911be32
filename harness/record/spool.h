/*
 * Holds the samples in a compressed temporary file while the program runs, since a true stack can be
 * settled only afterwards, and then hands everything to the capture's writer in the order that it came.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_SPOOL_H
#define UNWINDIFF_HARNESS_RECORD_SPOOL_H

#include "harness/record/shadow/shadow.h"
#include "harness/samples/capture/writer.h"

struct spool;

/* The file has no name, and takes its room from the file system of `folder`. */
struct spool *spool_create(const char *folder, GError **error);
void spool_destroy(struct spool *spool);

/* Why no more samples should be added, as an errno; or 0. Those that it has can still be written. */
int spool_shortage(const struct spool *spool);

/* The new process starts with its parent's mappings. */
bool spool_add_fork(struct spool *spool, uint32_t pid, uint32_t parent, GError **error);
bool spool_add_mapping(struct spool *spool, uint32_t pid, const struct perf_mapping *mapping, GError **error);
bool spool_add_sample(struct spool *spool, uint32_t pid, uint32_t tid, const struct snapshot *snapshot,
                      const struct noted_stack *truth, GError **error);
bool spool_add_answer(struct spool *spool, const char *name, const struct stack *answer, GError **error);

/*
 * Shadow stacks, build IDs and all names are kept as pointers, so they must still be alive.
 */
bool spool_drain(struct spool *spool, struct capture_writer *writer, GError **error);

#endif
