/*
 * A recording that is a folder. `perf record --threads` leaves the header in FOLDER/data, and the records of
 * each CPU in data.0, data.1 and so on. With --kcore, all of them are in FOLDER/data.
 */
#ifndef UNWINDIFF_HARNESS_SAMPLES_PERF_FOLDER_H
#define UNWINDIFF_HARNESS_SAMPLES_PERF_FOLDER_H

#include <glib.h>
#include <stdbool.h>

bool perf_is_folder(const char *path);
/* FOLDER/data for such a folder, and otherwise the path itself. The caller frees it. */
char *perf_header_path(const char *path);
/* The paths of the numbered files beside the header's, in order. Fails if there is a gap among them. */
GPtrArray *perf_list_parts(const char *header_path, GError **error);

#endif
