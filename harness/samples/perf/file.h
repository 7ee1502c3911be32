/* Opens a recording in either of perf's two formats, and reads the header of one that has a header. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_PERF_FILE_H
#define UNWINDIFF_HARNESS_SAMPLES_PERF_FILE_H

#include "harness/samples/perf/header.h"

#define PERF_END_UNKNOWN UINT64_MAX

struct perf_file {
    char *name; /* for messages */
    int descriptor;
    bool is_seekable;
    bool is_pipe_format, is_big_endian;
    bool has_parts;      /* its samples may be in other files: see folder.h */
    bool is_incomplete;  /* it is known to end early, and the user has been told */
    uint64_t data_start; /* where the descriptor stands once the file is open */
    uint64_t data_end;   /* or PERF_END_UNKNOWN */

    /* The whole file, or NULL. Most of a stack dump is never looked at, so mapping it beats reading it. */
    const uint8_t *mapped;
    uint64_t size;
    uint64_t last_use, bytes_used;
    unsigned sharer_count; /* the files that are read side by side with it, and share the limits on memory */
};

/* `path` may be "-". The file needs closing even if this fails. */
bool perf_file_open(struct perf_file *file, const char *path, struct perf_header *header, GError **error);
/* One more file of `whole`, which has records and no header. It too needs closing even if this fails. */
bool perf_file_open_part(struct perf_file *file, const char *path, const struct perf_file *whole,
                         GError **error);
void perf_file_close(struct perf_file *file);

/* Notes that a part of a mapped file is about to be used, so that little of it stays resident. */
void perf_file_use(struct perf_file *file, uint64_t offset, size_t size);
void perf_file_prefetch(const struct perf_file *file, uint64_t offset, size_t size);
/* Waits for at least one byte. `*count` is 0 only at the end. */
bool perf_file_read(const struct perf_file *file, void *into, size_t size, size_t *count, GError **error);

#endif
