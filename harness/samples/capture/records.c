#include "harness/samples/capture/records.h"

static bool frames_are_equal(const struct frame *left, const struct frame *right)
{
    if (left->pc != right->pc || left->sp != right->sp || left->has_sp != right->has_sp ||
        left->kind != right->kind || left->method != right->method ||
        left->registers.known != right->registers.known)
        return false;
    for (uint64_t rest = left->registers.known; rest; rest &= rest - 1)
        if (left->registers.value[__builtin_ctzll(rest)] != right->registers.value[__builtin_ctzll(rest)])
            return false;
    return true;
}

static void frame_encode(GByteArray *record, const struct frame *frame)
{
    const uint8_t traits[] = {frame->kind, frame->method, frame->has_sp};
    uint64_t words[3 + MAX_REGISTERS];
    size_t count = 0;

    words[count++] = frame->registers.known;
    words[count++] = frame->pc;
    words[count++] = frame->sp;
    count += registers_pack(frame->registers.known, frame->registers.value, words + count);
    g_byte_array_append(record, traits, sizeof traits);
    g_byte_array_append(record, (const uint8_t *)words, count * sizeof words[0]);
}

static void frame_decode(struct cursor *record, struct frame *frame)
{
    frame->kind = cursor_u8(record);
    frame->method = cursor_u8(record);
    frame->has_sp = cursor_u8(record);
    frame->registers.known = cursor_u64(record);
    frame->pc = cursor_u64(record);
    frame->sp = cursor_u64(record);
    if (frame->kind >= FRAME_KIND_COUNT || frame->method >= METHOD_COUNT ||
        frame->registers.known >> MAX_REGISTERS)
        cursor_fail(record, "a frame has an unknown kind, method or register");
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        if (registers_has(&frame->registers, number))
            frame->registers.value[number] = cursor_u64(record);
}

/* Keeps the outermost `shared` frames, and makes room for `fresh` ones inside them. */
static void keep_outer_frames(struct stack *stack, size_t shared, size_t fresh)
{
    if (fresh + shared != stack->count)
        memmove(stack->frames + fresh, stack->frames + stack->count - shared, shared * sizeof *stack->frames);
    stack->count = fresh + shared;
}

void stack_encode(GByteArray *record, const struct stack *stack, struct stack *previous)
{
    size_t shared = 0;

    while (shared < MIN(stack->count, previous->count) &&
           frames_are_equal(&stack->frames[stack->count - 1 - shared],
                            &previous->frames[previous->count - 1 - shared]))
        shared++;

    size_t fresh = stack->count - shared;

    record_put(record, stack->status, 1);
    record_put_string(record, stack->stop);
    record_put_string(record, stack->detail);
    record_put(record, shared, 2);
    record_put(record, fresh, 2);
    keep_outer_frames(previous, shared, fresh);
    for (size_t i = 0; i < fresh; i++) {
        frame_encode(record, &stack->frames[i]);
        previous->frames[i] = stack->frames[i];
    }
}

bool stack_decode(struct cursor *record, struct stack *previous)
{
    previous->status = cursor_u8(record);

    const char *stop = cursor_string(record);
    const char *detail = cursor_string(record);
    size_t shared = cursor_u16(record);
    size_t fresh = cursor_u16(record);

    if (previous->status >= STACK_STATUS_COUNT)
        return cursor_fail(record, "a stack has an unknown status");
    if (shared > previous->count || shared + fresh > MAX_FRAMES)
        return cursor_fail(record, "a stack has too many frames");
    stack_stop(previous, stop, detail);
    keep_outer_frames(previous, shared, fresh);
    for (size_t i = 0; i < fresh; i++)
        frame_decode(record, &previous->frames[i]);
    return cursor_ok(record);
}

static void ranges_encode(GByteArray *record, const struct memory_range *ranges, size_t count)
{
    record_put(record, count, 1);
    for (size_t i = 0; i < count; i++) {
        record_put(record, ranges[i].address, 8);
        record_put(record, ranges[i].size, 8);
        g_byte_array_append(record, ranges[i].bytes, ranges[i].size);
    }
}

/* Appends to the `*count` ranges that are there. */
static bool ranges_decode(struct cursor *record, struct memory_range *ranges, size_t *count, size_t capacity)
{
    for (unsigned left = cursor_u8(record); left; left--) {
        struct memory_range range;

        range.address = cursor_u64(record);
        range.size = cursor_u64(record);
        range.bytes = cursor_bytes(record, range.size);
        if (!cursor_ok(record) || *count == capacity)
            return cursor_fail(record, "a sample has too many memory ranges");
        ranges[(*count)++] = range;
    }
    return cursor_ok(record);
}

bool memory_encode(GByteArray *record, const struct snapshot *snapshot)
{
    size_t range_count = snapshot->range_count ? snapshot->range_count - 1 : 0;

    ranges_encode(record, snapshot->ranges + 1, range_count);
    record_put(record, snapshot->extra_count, 1);
    for (size_t i = 0; i < snapshot->extra_count; i++) {
        record_put_string(record, snapshot->extras[i].name);
        record_put(record, snapshot->extras[i].value, 8);
    }
    if (snapshot->withheld_count)
        ranges_encode(record, snapshot->withheld, snapshot->withheld_count);
    return range_count || snapshot->extra_count || snapshot->withheld_count;
}

bool memory_decode(struct cursor *record, struct snapshot *snapshot)
{
    if (!ranges_decode(record, snapshot->ranges, &snapshot->range_count, MAX_MEMORY_RANGES))
        return false;
    for (unsigned left = cursor_u8(record); left; left--) {
        struct extra_value extra;
        uint64_t in_perf_data;

        extra.name = cursor_string(record);
        extra.value = cursor_u64(record);
        if (snapshot_extra(snapshot, extra.name, &in_perf_data))
            continue;
        if (snapshot->extra_count == MAX_EXTRA_VALUES)
            return cursor_fail(record, "a sample has too many extra values");
        snapshot->extras[snapshot->extra_count++] = extra;
    }
    if (cursor_ok(record) && cursor_left(record))
        return ranges_decode(record, snapshot->withheld, &snapshot->withheld_count, MAX_WITHHELD_RANGES);
    return cursor_ok(record);
}
