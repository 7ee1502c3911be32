/* Writes a reduced sample as a capture, after the earlier samples that it keeps. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REDUCE_REDUCED_CAPTURE_H
#define UNWINDIFF_HARNESS_COMMANDS_REDUCE_REDUCED_CAPTURE_H

#include "harness/commands/reduce/reduced_sample.h"

enum file_placement {
    FILES_COPIED,
    FILES_LINKED, /* quick, and of no use on another machine */
};

bool reduced_capture_write(const struct reduced_sample *reduced, const char *path,
                           enum file_placement placement, GError **error);

#endif
