/* The files that a recording names, each known once and looked for only when a sample needs it. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_MAPS_FILE_TABLE_H
#define UNWINDIFF_HARNESS_SAMPLES_MAPS_FILE_TABLE_H

#include "harness/samples/maps/processes.h"
#include "harness/samples/maps/recording.h"

struct file_table;

/* `path` is the recording's. The header must outlive the table. */
struct file_table *file_table_create(const char *path, const struct perf_header *header,
                                     const struct recording_options *options);
void file_table_destroy(struct file_table *table);

const struct search *file_table_search(const struct file_table *table);

/* The file behind a mapping record; NULL for anonymous data. */
struct module_file *file_table_get(struct file_table *table, const struct perf_record *record);
/*
 * Looks for the files of a process's code, and sets its `program`. `word_size` is from a sample's ABI word.
 */
void file_table_resolve(struct file_table *table, struct process *process, unsigned word_size);
/* As recording_check_present_files(). */
bool file_table_check_present(const struct file_table *table, GError **error);
void file_table_warn(const struct file_table *table);

#endif
