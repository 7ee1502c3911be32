/* A perf.data file as a stream of samples in time order, each with its process's modules. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_RECORDING_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_RECORDING_H

#include "harness/samples/maps/sample.h"

struct recording;

struct recording_options {
    const char *symfs;   /* a folder that stands for the recording machine's root, or NULL */
    bool self_contained; /* look for files under `symfs` alone, never on this machine: true of a capture */
};

/* `path` may be "-", for perf's pipe format on stdin. */
struct recording *recording_open(const char *path, const struct recording_options *options, GError **error);
/*
 * Returns whether the recording has only the chains that the kernel found, as from `perf record -g`.
 * recording_next() refuses such a recording unless this was called. It then gives the samples that have
 * recorded frames, with empty snapshots, and skips the others.
 */
bool recording_accept_chains(struct recording *recording);
/* Sets `*sample` to NULL at the end. The caller may add ranges and extra values to its snapshot. */
bool recording_next(struct recording *recording, struct sample **sample, GError **error);
/*
 * The same, but gives NULL where reading on could change an address space or a thread. So copies of the
 * samples since the last recording_next() stay valid.
 */
bool recording_next_if_steady(struct recording *recording, struct sample **sample, GError **error);
/* The samples read so far that had no user registers, and the sum of their periods. */
void recording_skipped(const struct recording *recording, uint64_t *count, uint64_t *period);
/* Has recording_next() show each such sample as it passes. It has no index, architecture or snapshot. */
typedef void skipped_sample_visitor(void *data, const struct sample *sample);
void recording_visit_skipped(struct recording *recording, skipped_sample_visitor *visit, void *data);
/* The function that holds a kernel address, if the recorded kernel's symbols can be found. */
bool recording_kernel_symbol(struct recording *recording, uint64_t address, struct symbol *symbol);
/* Lists the missing files that address_space_find() has led to, once each, with message(). */
void recording_warn_of_missing_files(const struct recording *recording);
/* For a capture: fails if a file that was looked for is in its place, but is damaged or another build. */
bool recording_check_present_files(const struct recording *recording, GError **error);
void recording_close(struct recording *recording);

#endif
