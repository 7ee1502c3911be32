/* Where a capture goes, and how it takes its name without destroying anything else. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_CAPTURE_DESTINATION_H
#define UNWINDIFF_HARNESS_SAMPLES_CAPTURE_DESTINATION_H

#include "harness/system/guard.h"

extern const struct output_kind capture_output;

/* Fails unless `path` is absent, an empty folder or a capture, which are all that a writer replaces. */
bool capture_check_destination(const char *path, GError **error);
/* Makes an empty folder beside a resolved destination. The caller frees the path. */
char *destination_stage(const char *destination, GError **error);
/* Gives the staged folder the destination's name, and removes the capture that had it. */
bool destination_commit(const char *destination, const char *staged, GError **error);

#endif
