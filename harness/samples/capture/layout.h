/* The names inside a capture. docs/captures.md describes the formats. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_CAPTURE_LAYOUT_H
#define UNWINDIFF_HARNESS_SAMPLES_CAPTURE_LAYOUT_H

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define CAPTURE_FORMAT "unwindiff-capture"
#define CAPTURE_VERSION 1

#define CAPTURE_METADATA "capture.json"
#define CAPTURE_PERF_DATA "perf.data"
#define CAPTURE_ROOT "root"
#define CAPTURE_TRUTH "truth.zst"
#define CAPTURE_MEMORY "memory.zst"
#define CAPTURE_ANSWERS "answers"

/* A stored unwinder's name becomes a file name. */
static inline bool is_stored_unwinder_name(const char *name)
{
    return g_ascii_isalnum(name[0]) && !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-")];
}

static inline char *capture_answers_path(const char *folder, const char *name)
{
    g_autofree char *file = g_strconcat(name, ".zst", NULL);

    return g_build_filename(folder, CAPTURE_ANSWERS, file, NULL);
}

/* No ".." in a recorded path can lead out of root/. */
static inline char *capture_root_path(const char *folder, const char *recorded_path)
{
    g_autofree char *canonical = g_canonicalize_filename(recorded_path, "/");

    return g_build_filename(folder, CAPTURE_ROOT, canonical, NULL);
}

#endif
