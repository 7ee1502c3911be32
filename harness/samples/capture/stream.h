/* A zstd-compressed file of records, each of which belongs to a sample. Samples only go up. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_CAPTURE_STREAM_H
#define UNWINDIFF_HARNESS_SAMPLES_CAPTURE_STREAM_H

#include <glib.h>

#include "unwinders/cursor.h"

#define MAX_RECORD_SIZE (64u << 20)

struct stream_writer;
struct stream_reader;

struct stream_writer *stream_writer_create(const char *path, GError **error);
bool stream_writer_add(struct stream_writer *writer, uint64_t sample, const GByteArray *record,
                       GError **error);
bool stream_writer_finish(struct stream_writer *writer, GError **error);
void stream_writer_destroy(struct stream_writer *writer);

/* Little-endian, in `size` bytes. */
void record_put(GByteArray *record, uint64_t value, unsigned size);
void record_put_string(GByteArray *record, const char *text);

struct stream_reader *stream_reader_open(const char *path, GError **error);
/*
 * Called for every sample in turn. Sets `*found`, and if so points `record` at bytes that are valid
 * until the next call.
 */
bool stream_reader_take(struct stream_reader *reader, uint64_t sample, bool *found, struct cursor *record,
                        GError **error);
/* Fails unless the file ends here, whole. */
bool stream_reader_finish(struct stream_reader *reader, GError **error);
void stream_reader_close(struct stream_reader *reader);

#endif
