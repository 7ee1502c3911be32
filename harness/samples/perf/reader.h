/* Reads perf.data, in its file, pipe or folder format, as decoded records in time order. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_PERF_READER_H
#define UNWINDIFF_HARNESS_SAMPLES_PERF_READER_H

#include "harness/samples/perf/record.h"

struct perf_reader;

/* `path` may be "-". Fails for a recording with neither stack dumps nor call chains. */
struct perf_reader *perf_reader_open(const char *path, GError **error);
void perf_reader_close(struct perf_reader *reader);

/* For messages. */
const char *perf_reader_name(const struct perf_reader *reader);
/* A pipe may add to it as records are read. */
const struct perf_header *perf_reader_header(const struct perf_reader *reader);

/*
 * The next sample, mapping, command, fork or exit, valid until the next call. Sets `*record` to NULL at the
 * end, having warned of what the recording lost.
 */
bool perf_reader_next(struct perf_reader *reader, const struct perf_record **record, GError **error);

#endif
