/* Runs `perf script` on a recording, and reads the call chains that it prints. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_PERF_SCRIPT_H
#define UNWINDIFF_HARNESS_SAMPLES_PERF_SCRIPT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct perf_script;

struct script_frame {
    /* A run-time address. Older versions of perf print the file offset instead, for a frame in a file. */
    uint64_t number;
    const char *rest; /* " (FILE)", or " SYMBOL (FILE)". Either name may have brackets of its own. */
};

bool script_frame_is_in(const struct script_frame *frame, const char *file);
/* Whether the file's name starts with the prefix. */
bool script_frame_is_under(const struct script_frame *frame, const char *prefix);

struct script_sample {
    uint32_t tid;
    uint64_t time;
    GArray *frames; /* of struct script_frame, innermost first, the kernel's too */
};

enum script_result {
    SCRIPT_SAMPLE,
    SCRIPT_END,
    SCRIPT_CRASHED,
    SCRIPT_HUNG,
    SCRIPT_FAILED, /* the error is set */
};

/* `symfs` may be NULL. */
struct perf_script *perf_script_start(const char *perf, const char *recording, const char *symfs,
                                      GError **error);
void perf_script_destroy(struct perf_script *script);

/* The sample is valid until the next call. Only SCRIPT_SAMPLE allows another. */
enum script_result perf_script_next(struct perf_script *script, const struct script_sample **sample,
                                    GError **error);
/* The start of what perf has written to stderr so far. The caller frees it. */
char *perf_script_complaints(const struct perf_script *script);

#endif
