/* What can be checked of a capture without checksums: that its parts agree where they say the same thing. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_CAPTURE_AGREEMENT_H
#define UNWINDIFF_HARNESS_SAMPLES_CAPTURE_AGREEMENT_H

#include "harness/samples/capture/input.h"

/* Reads a newly opened capture to its end. `with_root` says that its files come from its own root/. */
bool agreement_check(struct input *input, bool with_root, GError **error);

#endif
