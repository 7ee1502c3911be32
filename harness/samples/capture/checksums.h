/*
 * The "checksums" of capture.json, which tie a capture's parts to each other. They are against accidents:
 * whoever can change a part can change its checksum.
 */
#ifndef UNWINDIFF_HARNESS_SAMPLES_CAPTURE_CHECKSUMS_H
#define UNWINDIFF_HARNESS_SAMPLES_CAPTURE_CHECKSUMS_H

#include "harness/system/text.h"

/* Sums the regular files in `folder`, and `metadata` itself, which must not change afterwards. */
bool checksums_add(const char *folder, json_t *metadata, GError **error);
/* False for a capture of release 0.1.0. */
bool checksums_exist(const json_t *metadata);
/* Fails if a part has changed. A file may be absent from root/, which is left out unless `with_root`. */
bool checksums_verify(const char *folder, const json_t *metadata, bool with_root, GError **error);
/* Whether a path, relative to the capture, has a checksum. */
bool checksums_cover(const json_t *metadata, const char *name);

#endif
