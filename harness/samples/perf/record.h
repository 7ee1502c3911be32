/* The kernel's records that matter to unwinding, decoded as <linux/perf_event.h> lays them out. */
#ifndef UNWINDIFF_HARNESS_SAMPLES_PERF_RECORD_H
#define UNWINDIFF_HARNESS_SAMPLES_PERF_RECORD_H

#include "harness/samples/perf/header.h"

enum perf_record_kind {
    RECORD_IGNORED,
    RECORD_SAMPLE,
    RECORD_STRAY_SAMPLE, /* of an event that the recording does not describe */
    RECORD_MAPPING,
    RECORD_COMMAND,
    RECORD_FORK,
    RECORD_EXIT,
    RECORD_LOST,
};

/* The arrays are of 64-bit words that may be unaligned: read them with perf_word(). */
struct perf_sample {
    const struct perf_event *event;
    uint64_t ip;
    uint64_t period;
    uint64_t chain_length;
    const uint8_t *chain;
    unsigned word_size;       /* from the ABI word; 0 if there are no user registers */
    const uint8_t *registers; /* one for each bit of the event's sample_regs_user */
    uint64_t stack_size;      /* the bytes that the kernel could copy */
    const uint8_t *stack;
    bool is_stack_hidden; /* by registers in a layout that we do not know */
};

struct perf_mapped {
    uint64_t start, size, file_offset;
    bool is_executable, is_shared;
    const char *path;
    char build_id[PERF_BUILD_ID_TEXT_SIZE]; /* "" unless the record itself has one */
};

/* Borrows from the bytes that it was decoded from. */
struct perf_record {
    enum perf_record_kind kind;
    bool in_kernel;
    uint32_t pid, tid;
    uint64_t time; /* 0 if it has none, like those that describe what was there before the recording */
    union {
        struct perf_sample sample;
        struct perf_mapped mapping;
        struct {
            const char *name;
            bool is_exec;
        } command;
        struct {
            uint32_t pid, tid;
            bool shares_mappings; /* false if the child was running already, and its own are listed */
        } parent;
        uint64_t lost_count;
    };
};

/* Leaves any fault in the cursor. */
void perf_record_decode(const struct perf_header *header, const struct perf_event_header *raw,
                        struct cursor *body, struct perf_record *record);

static inline uint64_t perf_word(const uint8_t *words, size_t index, bool is_big_endian)
{
    return load_unsigned(words + index * sizeof(uint64_t), sizeof(uint64_t), is_big_endian);
}

#endif
