/* What a recording says about itself: in a file's header, or in records at the start of a pipe. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_PERF_HEADER_H
#define UNWINDIFF_HARNESS_SAMPLES_PERF_HEADER_H

#include <glib.h>

#include "harness/samples/perf/byte_order.h"
#include "unwinders/cursor.h"

#define PERF_BUILD_ID_TEXT_SIZE (2 * PERF_MAX_BUILD_ID_SIZE + 1)

struct perf_event {
    struct perf_event_attr attribute; /* zero beyond what the recording's perf knew */
    const char *name;                 /* lives as long as the header */
};

struct perf_header {
    GPtrArray *events; /* of struct perf_event */
    GHashTable *events_by_id;
    GStringChunk *names;   /* of the events */
    GHashTable *build_ids; /* in hex, by recorded path */
    char *machine;         /* `uname -m`, or NULL */
    char *os_release;      /* `uname -r`, or NULL */
    bool is_big_endian;
    uint32_t compression_size; /* the buffer that perf would expand a record into, or 0 */
};

void perf_header_init(struct perf_header *header);
void perf_header_deinit(struct perf_header *header);

/* These parse untrusted bytes, and leave any fault in the cursor. */
void perf_header_add_event(struct perf_header *header, struct cursor *attribute);
/* Gives all the IDs in the cursor to the event that was added last. */
void perf_header_add_ids(struct perf_header *header, struct cursor *ids);
void perf_header_add_feature(struct perf_header *header, uint64_t feature, struct cursor *body);
/* Takes in a record of perf's own that stands for a part of the header, and ignores any other. */
void perf_header_add_record(struct perf_header *header, const struct perf_event_header *record,
                            struct cursor *body);
bool perf_feature_is_used(uint64_t feature);

/* NULL if no event has the ID. */
const struct perf_event *perf_header_event(const struct perf_header *header, uint64_t id);
/* Whether any event copies the user's stack, and whether any has the kernel walk it, as `-g` does. */
bool perf_header_has_user_stacks(const struct perf_header *header);
bool perf_header_has_user_chains(const struct perf_header *header);

/* Writes the first PERF_MAX_BUILD_ID_SIZE bytes in hex. An ID of all zeroes is none, and gives "". */
void perf_build_id_text(const uint8_t *bytes, size_t size, char text[PERF_BUILD_ID_TEXT_SIZE]);

#endif
