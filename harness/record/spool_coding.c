#include "harness/record/spool_coding.h"

#include "harness/record/events/equal_suffix.h"

/* More than perf's record holds. */
#define MAX_STACK_BYTES 65536

struct sample_coder {
    uint64_t stack_start, stack_size;
    uint8_t stack[MAX_STACK_BYTES];
    size_t frame_count;
    struct {
        struct frame frame;
        struct frame_note note;
    } frames[MAX_FRAMES]; /* outermost first */
};

struct sample_header {
    uint32_t range_count, withheld_count, extra_count;
    uint32_t kept_from, kept_size; /* the part of the first range that is as it was */
    uint32_t frame_count, kept_frames;
};

struct sample_coder *sample_coder_create(void)
{
    return g_new0(struct sample_coder, 1);
}

static void put(GByteArray *batch, const void *bytes, size_t size)
{
    g_byte_array_append(batch, bytes, size);
}

static const uint8_t *take(const uint8_t **next, size_t size)
{
    *next += size;
    return *next - size;
}

void spool_get(const uint8_t **next, void *into, size_t size)
{
    memcpy(into, take(next, size), size);
}

static void put_registers(GByteArray *batch, const struct registers *registers)
{
    uint64_t words[1 + MAX_REGISTERS];
    size_t count = 1 + registers_pack(registers->known, registers->value, words + 1);

    words[0] = registers->known;
    put(batch, words, count * sizeof words[0]);
}

static void get_registers(const uint8_t **next, struct registers *registers)
{
    spool_get(next, &registers->known, sizeof registers->known);
    for (uint64_t left = registers->known; left; left &= left - 1)
        spool_get(next, &registers->value[__builtin_ctzll(left)], sizeof(uint64_t));
}

static void put_frame(GByteArray *batch, const struct frame *frame)
{
    put(batch, frame, offsetof(struct frame, registers));
    put_registers(batch, &frame->registers);
}

static void get_frame(const uint8_t **next, struct frame *frame)
{
    spool_get(next, frame, offsetof(struct frame, registers));
    get_registers(next, &frame->registers);
}

static void put_ending(GByteArray *batch, const struct stack *stack)
{
    put(batch, &stack->status, sizeof stack->status);
    put(batch, stack->stop, strlen(stack->stop) + 1);
    put(batch, stack->detail, strlen(stack->detail) + 1);
}

static const char *take_string(const uint8_t **next)
{
    return (const char *)take(next, strlen((const char *)*next) + 1);
}

static void get_ending(const uint8_t **next, struct stack *stack)
{
    spool_get(next, &stack->status, sizeof stack->status);

    const char *stop = take_string(next);

    stack_stop(stack, stop, take_string(next));
}

void spool_put_stack(GByteArray *batch, const struct stack *stack)
{
    put_ending(batch, stack);
    put(batch, &stack->count, sizeof stack->count);
    for (size_t i = 0; i < stack->count; i++)
        put_frame(batch, &stack->frames[i]);
}

void spool_get_stack(const uint8_t **next, struct stack *stack)
{
    get_ending(next, stack);
    spool_get(next, &stack->count, sizeof stack->count);
    for (size_t i = 0; i < stack->count; i++)
        get_frame(next, &stack->frames[i]);
}

static void find_kept_bytes(const struct sample_coder *coder, const struct memory_range *stack,
                            struct sample_header *header)
{
    uint64_t start = MAX(stack->address, coder->stack_start);
    uint64_t end = MIN(stack->address + stack->size, coder->stack_start + coder->stack_size);

    if (start >= end)
        return;
    header->kept_size = equal_suffix(stack->bytes + (end - stack->address),
                                     coder->stack + (end - coder->stack_start), end - start);
    header->kept_from = end - header->kept_size - stack->address;
}

/* Bytes that do not matter may differ, which only makes a frame be written again. */
static bool have_same_bytes(const void *one, const void *other, size_t size)
{
    return memcmp(one, other, size) == 0;
}

static size_t count_kept_frames(const struct sample_coder *coder, const struct noted_stack *truth)
{
    size_t kept = 0;

    for (size_t i = truth->stack.count; i-- > 0 && kept < coder->frame_count; kept++)
        if (!have_same_bytes(&truth->stack.frames[i], &coder->frames[kept].frame, sizeof(struct frame)) ||
            !have_same_bytes(&truth->notes[i], &coder->frames[kept].note, sizeof(struct frame_note)))
            break;
    return kept;
}

static void put_ranges(GByteArray *batch, const struct memory_range *ranges, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        put(batch, &ranges[i], offsetof(struct memory_range, bytes));
        put(batch, ranges[i].bytes, ranges[i].size);
    }
}

static void get_ranges(const uint8_t **next, struct memory_range *ranges, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        spool_get(next, &ranges[i], offsetof(struct memory_range, bytes));
        ranges[i].bytes = take(next, ranges[i].size);
    }
}

static void put_stack_memory(GByteArray *batch, struct sample_coder *coder,
                             const struct sample_header *header, const struct memory_range *stack)
{
    size_t kept_end = header->kept_from + header->kept_size;

    put(batch, stack, offsetof(struct memory_range, bytes));
    put(batch, stack->bytes, header->kept_from);
    put(batch, stack->bytes + kept_end, stack->size - kept_end);
    memcpy(coder->stack, stack->bytes, stack->size);
    coder->stack_start = stack->address;
    coder->stack_size = stack->size;
}

static void get_stack_memory(const uint8_t **next, struct sample_coder *coder,
                             const struct sample_header *header, struct memory_range *stack)
{
    size_t kept_end = header->kept_from + header->kept_size;

    spool_get(next, stack, offsetof(struct memory_range, bytes));
    if (header->kept_size && stack->address != coder->stack_start)
        memmove(coder->stack + header->kept_from,
                coder->stack + (stack->address + header->kept_from - coder->stack_start), header->kept_size);
    spool_get(next, coder->stack, header->kept_from);
    spool_get(next, coder->stack + kept_end, stack->size - kept_end);
    stack->bytes = coder->stack;
    coder->stack_start = stack->address;
}

void spool_put_sample(GByteArray *batch, struct sample_coder *coder, const struct snapshot *snapshot,
                      const struct noted_stack *truth)
{
    struct sample_header header = {snapshot->range_count, snapshot->withheld_count, snapshot->extra_count,
                                   .frame_count = truth->stack.count,
                                   .kept_frames = count_kept_frames(coder, truth)};

    find_kept_bytes(coder, &snapshot->ranges[0], &header);
    put(batch, &header, sizeof header);
    put_registers(batch, &snapshot->registers);
    put(batch, snapshot->extras, snapshot->extra_count * sizeof snapshot->extras[0]);
    put_stack_memory(batch, coder, &header, &snapshot->ranges[0]);
    put_ranges(batch, snapshot->ranges + 1, snapshot->range_count - 1);
    put_ranges(batch, snapshot->withheld, snapshot->withheld_count);
    put(batch, truth, offsetof(struct noted_stack, notes));
    put_ending(batch, &truth->stack);
    for (size_t depth = header.kept_frames; depth < header.frame_count; depth++) {
        coder->frames[depth].frame = truth->stack.frames[header.frame_count - 1 - depth];
        coder->frames[depth].note = truth->notes[header.frame_count - 1 - depth];
        put_frame(batch, &coder->frames[depth].frame);
        put(batch, &coder->frames[depth].note, sizeof(struct frame_note));
    }
    coder->frame_count = header.frame_count;
}

void spool_get_sample(const uint8_t **next, struct sample_coder *coder, struct snapshot *snapshot,
                      struct noted_stack *truth)
{
    struct sample_header header;

    spool_get(next, &header, sizeof header);
    snapshot->range_count = header.range_count;
    snapshot->withheld_count = header.withheld_count;
    snapshot->extra_count = header.extra_count;
    get_registers(next, &snapshot->registers);
    spool_get(next, snapshot->extras, snapshot->extra_count * sizeof snapshot->extras[0]);
    get_stack_memory(next, coder, &header, &snapshot->ranges[0]);
    get_ranges(next, snapshot->ranges + 1, snapshot->range_count - 1);
    get_ranges(next, snapshot->withheld, snapshot->withheld_count);
    spool_get(next, truth, offsetof(struct noted_stack, notes));
    get_ending(next, &truth->stack);
    for (size_t depth = 0; depth < header.frame_count; depth++) {
        if (depth >= header.kept_frames) {
            get_frame(next, &coder->frames[depth].frame);
            spool_get(next, &coder->frames[depth].note, sizeof(struct frame_note));
        }
        truth->stack.frames[header.frame_count - 1 - depth] = coder->frames[depth].frame;
        truth->notes[header.frame_count - 1 - depth] = coder->frames[depth].note;
    }
    truth->stack.count = header.frame_count;
}
