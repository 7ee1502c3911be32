/* The records of a recording in the order of the file, with compressed ones expanded. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_PERF_STREAM_H
#define UNWINDIFF_HARNESS_SAMPLES_PERF_STREAM_H

#include "harness/samples/perf/file.h"

struct perf_stream;

struct perf_raw_record {
    struct perf_event_header header;
    const uint8_t *bytes; /* header.size of them, the header included; NULL at the end */
    uint64_t offset;      /* in the file; for an expanded record, that of the compressed one */
    bool is_expanded, is_big_endian;
};

/* Both must outlive the stream. */
struct perf_stream *perf_stream_create(struct perf_file *file, const struct perf_header *header);
/* The bytes are valid until the next call. A recording that stops within a record ends with a warning. */
bool perf_stream_next(struct perf_stream *stream, struct perf_raw_record *record, GError **error);
void perf_stream_destroy(struct perf_stream *stream);

/* A cursor that stands after the record's header. */
struct cursor perf_raw_body(const struct perf_raw_record *record);
/* Fails, naming the file, the record and the fault. */
bool perf_raw_fail(const struct perf_file *file, const struct perf_raw_record *record, const char *fault,
                   GError **error);

#endif
