/*
 * A nameless file of compressed batches, which is written and then read once. It holds as much room again in
 * reserve, so that the capture can still be written after the program has filled the disk.
 */
#ifndef UNWINDIFF_HARNESS_RECORD_SPOOL_FILE_H
#define UNWINDIFF_HARNESS_RECORD_SPOOL_FILE_H

#include <glib.h>
#include <stdbool.h>

struct spool_file;

struct spool_file *spool_file_create(const char *folder, GError **error);
void spool_file_destroy(struct spool_file *file);

bool spool_file_write(struct spool_file *file, const void *bytes, size_t size, GError **error);
/* Why the reserve cannot grow, as an errno; or 0. After that there is room for one more batch. */
int spool_file_shortage(const struct spool_file *file);
/* Gives the reserve up. */
bool spool_file_rewind(struct spool_file *file, GError **error);
/* Leaves `batch` empty at the end. */
bool spool_file_read(struct spool_file *file, GByteArray *batch, GError **error);

#endif
