/*
 * The parts of perf.data that belong to the perf tool, from its perf.data-file-format.txt. The records that
 * come from the kernel are in <linux/perf_event.h>.
 */
#ifndef UNWINDIFF_HARNESS_SAMPLES_PERF_FORMAT_H
#define UNWINDIFF_HARNESS_SAMPLES_PERF_FORMAT_H

#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_MAGIC "PERFILE2"
#define PERF_MAGIC_SWAPPED "2ELIFREP"
#define PERF_MAGIC_SIZE 8
#define PERF_PIPE_HEADER_SIZE 16

/* A record's size has 16 bits and is a multiple of 8. */
#define PERF_MAX_RECORD_SIZE 65528
#define PERF_MAX_BUILD_ID_SIZE 20

/* Newer than the oldest kernel headers that we build with. */
#define PERF_BRANCH_HAS_COUNTERS (UINT64_C(1) << 19)
/* In a build ID record's `misc`: the byte after the ID holds its size. */
#define PERF_BUILD_ID_HAS_SIZE (1u << 15)

struct perf_file_section {
    uint64_t offset, size;
};

struct perf_file_header {
    char magic[PERF_MAGIC_SIZE];
    uint64_t size;
    uint64_t attribute_size; /* of a perf_event_attr and the section that lists its IDs */
    struct perf_file_section attributes, data, event_types;
    uint64_t features[4]; /* for each bit that is set, a perf_file_section follows the data */
};

enum perf_feature {
    PERF_FEATURE_BUILD_ID = 2,
    PERF_FEATURE_OS_RELEASE = 4,
    PERF_FEATURE_ARCH = 6,
    PERF_FEATURE_EVENT_DESCRIPTIONS = 12,
    PERF_FEATURE_DIRECTORY = 24,
    PERF_FEATURE_COMPRESSED = 27,
};

enum perf_tool_record {
    PERF_TOOL_ATTRIBUTE = 64,
    PERF_TOOL_TRACING_DATA = 66, /* followed by bytes that its size leaves out */
    PERF_TOOL_BUILD_ID = 67,
    PERF_TOOL_FINISHED_ROUND = 68,
    PERF_TOOL_ID_INDEX = 69,
    PERF_TOOL_AUX_TRACE = 71, /* followed by bytes that its size leaves out */
    PERF_TOOL_EVENT_UPDATE = 78,
    PERF_TOOL_FEATURE = 80,
    PERF_TOOL_COMPRESSED = 81,
    PERF_TOOL_COMPRESSED_ALIGNED = 83,
};

/* The body of PERF_FEATURE_COMPRESSED. */
struct perf_compression {
    uint32_t version;
    uint32_t type; /* 1 is zstd */
    uint32_t level;
    uint32_t ratio;
    uint32_t buffer_size; /* perf expands each record into a buffer of this size */
};

#endif
