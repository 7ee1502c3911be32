#include "harness/samples/perf/record.h"

#include <sys/mman.h>

#define WORDS_PER_BRANCH 3
#define IDENTITY_FIELD_SIZE 24
#define KNOWN_READ_FORMATS 0x1f
#define READ_FORMAT_LOST (1u << 4)
#define ABI_WIDTHS (PERF_SAMPLE_REGS_ABI_32 | PERF_SAMPLE_REGS_ABI_64)

/* The fields of a sample that follow its stack. */
#define WORDS_AFTER_STACK                                                                               \
    (PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_PHYS_ADDR | \
     PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)
#define VARIABLE_FIELDS_AFTER_STACK (PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_AUX)

/* The fields that end every record but a sample, if the event has sample_id_all. */
#define TRAILER_AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define TRAILER_AFTER_TIME (PERF_SAMPLE_ID | TRAILER_AFTER_ID)

static unsigned count_bits(uint64_t bits)
{
    return __builtin_popcountll(bits);
}

static const uint8_t *take_words(struct cursor *body, uint64_t count, unsigned words_each)
{
    uint64_t size;

    if (__builtin_mul_overflow(count, words_each * sizeof(uint64_t), &size) || size > cursor_left(body)) {
        cursor_fail(body, "a field is larger than the record");
        return NULL;
    }
    return cursor_bytes(body, size);
}

static uint64_t word_if(struct cursor *body, bool is_present)
{
    return is_present ? cursor_u64(body) : 0;
}

/* 0 if the record is too short, as one that perf made up may be. */
static uint64_t word_from_end(const struct cursor *body, unsigned words_after)
{
    size_t distance = (words_after + 1) * sizeof(uint64_t);

    return distance <= cursor_left(body) ? perf_word(body->end - distance, 0, body->is_big_endian) : 0;
}

/* perf sees to it that all events keep the ID at one place, so the first event's layout finds it. */
static const struct perf_event *event_of_sample(const struct perf_header *header, struct cursor body)
{
    const uint64_t before_id = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    const struct perf_event *first = header->events->pdata[0];
    uint64_t type = first->attribute.sample_type;

    if (header->events->len == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return first;
    if (!(type & PERF_SAMPLE_IDENTIFIER))
        take_words(&body, count_bits(type & before_id), 1);

    uint64_t id = cursor_u64(&body);

    return id ? perf_header_event(header, id) : first;
}

static uint64_t time_in_trailer(const struct perf_header *header, const struct cursor *body)
{
    const struct perf_event *first = header->events->pdata[0];
    uint64_t type = first->attribute.sample_type;
    const struct perf_event *event = NULL;

    if (!first->attribute.sample_id_all)
        return 0;
    if (type & PERF_SAMPLE_IDENTIFIER)
        event = perf_header_event(header, word_from_end(body, 0));
    else if (type & PERF_SAMPLE_ID)
        event = perf_header_event(header, word_from_end(body, count_bits(type & TRAILER_AFTER_ID)));
    if (event)
        type = event->attribute.sample_type;
    return type & PERF_SAMPLE_TIME ? word_from_end(body, count_bits(type & TRAILER_AFTER_TIME)) : 0;
}

static void skip_read_values(struct cursor *body, uint64_t format)
{
    uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;

    if (format & ~KNOWN_READ_FORMATS)
        cursor_fail(body, "its counter values are in a format newer than this program");
    take_words(body, count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)),
               1);
    take_words(body, count, 1 + count_bits(format & (PERF_FORMAT_ID | READ_FORMAT_LOST)));
}

static void skip_branches(struct cursor *body, uint64_t branch_type)
{
    uint64_t count = cursor_u64(body);

    word_if(body, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    take_words(body, count, WORDS_PER_BRANCH + count_bits(branch_type & PERF_BRANCH_HAS_COUNTERS));
}

/* The ABI word is a set of bits. Returns whether it has one that may stand for more data, as SIMD's does. */
static bool decode_registers(struct cursor *body, struct perf_sample *sample)
{
    uint64_t abi = cursor_u64(body), width = abi & ABI_WIDTHS;

    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return false;
    if (width != PERF_SAMPLE_REGS_ABI_32 && width != PERF_SAMPLE_REGS_ABI_64)
        cursor_fail(body, "its registers are of an unknown ABI");
    sample->word_size = width == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
    sample->registers = take_words(body, count_bits(sample->event->attribute.sample_regs_user), 1);
    return abi != width;
}

/* Whether a stack that started here would leave just the room for the fields that follow it. */
static bool is_at_stack(struct cursor body, const struct perf_event_attr *attribute)
{
    uint64_t size = cursor_u64(&body);

    cursor_bytes(&body, size);
    if (word_if(&body, size) > size || !cursor_ok(&body) || size > attribute->sample_stack_user)
        return false;
    if (attribute->sample_type & VARIABLE_FIELDS_AFTER_STACK)
        return size == attribute->sample_stack_user;
    return cursor_left(&body) == count_bits(attribute->sample_type & WORDS_AFTER_STACK) * sizeof(uint64_t);
}

/* Steps over data of unknown length. Without a place where the stack fits, the sample is left without one. */
static void seek_stack(struct cursor *body, struct perf_sample *sample)
{
    while (cursor_left(body) >= sizeof(uint64_t) && !is_at_stack(*body, &sample->event->attribute))
        cursor_u64(body);
    sample->is_stack_hidden = cursor_left(body) < sizeof(uint64_t);
    if (sample->is_stack_hidden)
        sample->word_size = 0;
}

/* The bytes beyond the dynamic size are whatever the ring buffer held before. */
static void decode_stack(struct cursor *body, struct perf_sample *sample)
{
    uint64_t size = cursor_u64(body);

    if (size > cursor_left(body))
        cursor_fail(body, "its stack is larger than the record");
    sample->stack = cursor_bytes(body, size);
    sample->stack_size = word_if(body, size);
    if (sample->stack_size > size)
        cursor_fail(body, "it claims more stack than it has room for");
}

/* Nothing that follows the stack is of use, so fields that later kernels add there do no harm. */
static void decode_sample(const struct perf_event *event, struct cursor *body, struct perf_record *record)
{
    const struct perf_event_attr *attribute = &event->attribute;
    const uint64_t unused = PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    uint64_t type = attribute->sample_type;
    struct perf_sample *sample = &record->sample;

    record->kind = RECORD_SAMPLE;
    *sample = (struct perf_sample){.event = event};
    word_if(body, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = word_if(body, type & PERF_SAMPLE_IP);
    if (type & PERF_SAMPLE_TID) {
        record->pid = cursor_u32(body);
        record->tid = cursor_u32(body);
    }
    record->time = word_if(body, type & PERF_SAMPLE_TIME);
    take_words(body, count_bits(type & unused), 1);
    if (type & PERF_SAMPLE_PERIOD)
        sample->period = cursor_u64(body);
    else
        sample->period = attribute->freq || !attribute->sample_period ? 1 : attribute->sample_period;
    if (type & PERF_SAMPLE_READ)
        skip_read_values(body, attribute->read_format);
    sample->chain_length = word_if(body, type & PERF_SAMPLE_CALLCHAIN);
    sample->chain = take_words(body, sample->chain_length, 1);
    if (type & PERF_SAMPLE_RAW)
        cursor_bytes(body, cursor_u32(body));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(body, attribute->branch_sample_type);
    if (type & PERF_SAMPLE_REGS_USER && decode_registers(body, sample) && type & PERF_SAMPLE_STACK_USER)
        seek_stack(body, sample);
    if (type & PERF_SAMPLE_STACK_USER && !sample->is_stack_hidden)
        decode_stack(body, sample);
}

static void decode_mapping(const struct perf_event_header *raw, struct cursor *body,
                           struct perf_record *record)
{
    struct perf_mapped *mapping = &record->mapping;

    record->kind = RECORD_MAPPING;
    record->pid = cursor_u32(body);
    record->tid = cursor_u32(body);
    *mapping = (struct perf_mapped){.is_executable = !(raw->misc & PERF_RECORD_MISC_MMAP_DATA)};
    mapping->start = cursor_u64(body);
    mapping->size = cursor_u64(body);
    mapping->file_offset = cursor_u64(body);
    if (raw->type == PERF_RECORD_MMAP2) {
        const uint8_t *identity = cursor_bytes(body, IDENTITY_FIELD_SIZE);

        if (identity && raw->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
            perf_build_id_text(identity + 4, identity[0], mapping->build_id);
        mapping->is_executable = cursor_u32(body) & PROT_EXEC;
        mapping->is_shared = cursor_u32(body) & MAP_SHARED;
    }
    mapping->path = cursor_string(body);
    if (!record->in_kernel && mapping->size > UINT64_MAX - mapping->start)
        cursor_fail(body, "its mapping reaches past the end of memory");
}

static void decode_command(const struct perf_event_header *raw, struct cursor *body,
                           struct perf_record *record)
{
    record->kind = RECORD_COMMAND;
    record->pid = cursor_u32(body);
    record->tid = cursor_u32(body);
    record->command.name = cursor_string(body);
    record->command.is_exec = raw->misc & PERF_RECORD_MISC_COMM_EXEC;
}

static void decode_task(const struct perf_event_header *raw, struct cursor *body, struct perf_record *record)
{
    record->kind = raw->type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
    record->pid = cursor_u32(body);
    record->parent.pid = cursor_u32(body);
    record->tid = cursor_u32(body);
    record->parent.tid = cursor_u32(body);
    record->parent.shares_mappings = !(raw->misc & PERF_RECORD_MISC_FORK_EXEC);
}

static void decode_other(const struct perf_event_header *raw, struct cursor *body, struct perf_record *record)
{
    switch (raw->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        decode_mapping(raw, body, record);
        break;
    case PERF_RECORD_COMM:
        decode_command(raw, body, record);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        decode_task(raw, body, record);
        break;
    case PERF_RECORD_LOST:
        record->kind = RECORD_LOST;
        cursor_u64(body);
        record->lost_count = cursor_u64(body);
        break;
    default:
        break;
    }
}

void perf_record_decode(const struct perf_header *header, const struct perf_event_header *raw,
                        struct cursor *body, struct perf_record *record)
{
    unsigned mode = raw->misc & PERF_RECORD_MISC_CPUMODE_MASK;

    *record = (struct perf_record){.kind = RECORD_IGNORED, .in_kernel = mode == PERF_RECORD_MISC_KERNEL};
    if (header->events->len == 0) {
        if (raw->type == PERF_RECORD_SAMPLE)
            cursor_fail(body, "a sample comes before any event is described");
        else
            decode_other(raw, body, record);
    } else if (raw->type == PERF_RECORD_SAMPLE) {
        const struct perf_event *event = event_of_sample(header, *body);

        if (event)
            decode_sample(event, body, record);
        else
            record->kind = RECORD_STRAY_SAMPLE;
    } else if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER) {
        decode_other(raw, body, record);
        record->time = time_in_trailer(header, body);
    }
}
