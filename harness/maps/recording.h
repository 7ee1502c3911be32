/* A perf.data file as a stream of samples in time order, each with its process's modules. */
#ifndef UNWINDIFF_HARNESS_MAPS_RECORDING_H
#define UNWINDIFF_HARNESS_MAPS_RECORDING_H

#include "harness/maps/sample.h"

struct recording;

struct recording_options {
    const char *symfs;   /* a folder that stands for the recording machine's root, or NULL */
    bool self_contained; /* look for files under `symfs` alone, never on this machine: true of a capture */
};

/* `path` may be "-", for perf's pipe format on stdin. */
struct recording *recording_open(const char *path, const struct recording_options *options, GError **error);
/* Sets `*sample` to NULL at the end. The caller may add ranges and extra values to its snapshot. */
bool recording_next(struct recording *recording, struct sample **sample, GError **error);
/* The samples read so far that had no user registers, and the sum of their periods. */
void recording_skipped(const struct recording *recording, uint64_t *count, uint64_t *period);
/* Lists the files that were needed and missing, once each, with message(). */
void recording_warn_of_missing_files(const struct recording *recording);
void recording_close(struct recording *recording);

#endif
