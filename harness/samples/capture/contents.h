/* The files in a capture's folder: which of them are its own, and whether they can be read safely. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_CAPTURE_CONTENTS_H
#define UNWINDIFF_HARNESS_SAMPLES_CAPTURE_CONTENTS_H

#include "harness/system/text.h"

/* The names at the top of a capture; ends with NULL. */
extern const char *const capture_parts[];

/* Fails for a part, or a file in root/, that is a FIFO or a device: reading one might never end. */
bool contents_check_regular(const char *folder, GError **error);
/* Fails if the folder holds a file, at any depth, that was not written with the capture. */
bool contents_check_own(const char *folder, const json_t *metadata, GError **error);

#endif
