/* Writes the smallest capture that shows a finding, as docs/reduce.md describes. */
#ifndef UNWINDIFF_HARNESS_COMMANDS_REDUCE_REDUCE_H
#define UNWINDIFF_HARNESS_COMMANDS_REDUCE_REDUCE_H

#include "harness/check/check.h"

struct reduce_options {
    struct check_options check; /* how the finding was found */
    const char *input, *output;
    const char *finding; /* its ID */
    bool keeps_all_frames;
};

/* Prints what it kept, and how to replay it. */
bool reduce_finding(const struct reduce_options *options, GError **error);

#endif
