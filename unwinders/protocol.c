#include "unwinders/protocol.h"

#include <ctype.h>
#include <stdlib.h>

#define NO_SUCH_REGISTER UINT32_MAX
#define ARCH_IS_BIG_ENDIAN 1u
#define DESCRIPTION_HAS_FAST_PATH 1u
#define DESCRIPTION_TAKES_REQUESTS_AHEAD 2u
#define DESCRIPTION_LACKS_DEBUG_FRAME 4u
#define FRAME_HAS_SP 1u

static void put_bytes(struct outbox *outbox, const void *bytes, size_t size)
{
    if (!size)
        return;
    if (size > outbox->capacity - outbox->size) {
        outbox->capacity = 2 * (outbox->size + size);

        uint8_t *larger = realloc(outbox->bytes, outbox->capacity);

        if (!larger)
            abort();
        outbox->bytes = larger;
    }
    memcpy(outbox->bytes + outbox->size, bytes, size);
    outbox->size += size;
}

static inline void put_number(struct outbox *outbox, uint64_t value, unsigned size)
{
    uint8_t bytes[sizeof value];

    store_unsigned(bytes, size, false, value);
    put_bytes(outbox, bytes, size);
}

static void put_u32(struct outbox *outbox, uint32_t value)
{
    put_number(outbox, value, sizeof value);
}

static void put_u64(struct outbox *outbox, uint64_t value)
{
    put_number(outbox, value, sizeof value);
}

static void put_string(struct outbox *outbox, const char *text)
{
    put_bytes(outbox, text ? text : "", text ? strlen(text) + 1 : 1);
}

/* Returns the body's offset, for end_message(). */
static size_t begin_message(struct outbox *outbox, enum message_type type)
{
    put_u32(outbox, type);
    put_u32(outbox, 0);
    return outbox->size;
}

static void end_message(struct outbox *outbox, size_t body)
{
    uint32_t size = outbox->size - body;

    store_unsigned(outbox->bytes + body - sizeof size, sizeof size, false, size);
}

/* Returns 0 if the number is above `most`. */
static uint32_t get_bounded(struct cursor *body, uint32_t most, const char *fault)
{
    uint32_t number = cursor_u32(body);

    if (number <= most)
        return number;
    cursor_fail(body, fault);
    return 0;
}

static void put_registers(struct outbox *outbox, const struct registers *registers)
{
    uint64_t known = registers->known & ((UINT64_C(1) << MAX_REGISTERS) - 1);

    put_u64(outbox, known);
    for (; known; known &= known - 1)
        put_u64(outbox, registers->value[__builtin_ctzll(known)]);
}

static void get_registers(struct cursor *body, struct registers *registers)
{
    uint64_t known = cursor_u64(body);

    registers->known = 0;
    if (known >> MAX_REGISTERS) {
        cursor_fail(body, "a register's number is too high");
        return;
    }
    for (; known; known &= known - 1)
        registers_set(registers, __builtin_ctzll(known), cursor_u64(body));
}

static uint32_t number_of_role(const struct arch *arch, enum register_role role)
{
    const struct arch_register *entry = arch_register_by_role(arch, role);

    return entry ? entry->number : NO_SUCH_REGISTER;
}

void protocol_put_hello(struct outbox *outbox, const struct arch *arch)
{
    size_t body = begin_message(outbox, MESSAGE_HELLO);

    put_u32(outbox, PROTOCOL_VERSION);
    put_u32(outbox, arch->word_size);
    put_u32(outbox, arch_pc(arch));
    put_u32(outbox, arch_sp(arch));
    put_u32(outbox, number_of_role(arch, ROLE_FRAME_POINTER));
    put_u32(outbox, number_of_role(arch, ROLE_LINK));
    put_u64(outbox, arch_callee_saved(arch));
    put_string(outbox, arch->name);
    put_u32(outbox, arch->is_big_endian ? ARCH_IS_BIG_ENDIAN : 0);
    put_u32(outbox, arch->default_row.cfa_from_sp);
    put_u32(outbox, arch->default_row.sp_from_cfa);
    put_u64(outbox, arch->mode_bits);
    put_u32(outbox, arch->register_count);
    for (const struct arch_register *entry = arch->registers; entry < arch->registers + arch->register_count;
         entry++) {
        put_u32(outbox, entry->number);
        put_u32(outbox, entry->dwarf);
        put_u32(outbox, entry->perf);
        put_string(outbox, entry->name);
    }
    end_message(outbox, body);
}

const char *protocol_get_hello(struct cursor *body, uint32_t *version)
{
    uint32_t theirs = cursor_u32(body);

    *version = theirs < PROTOCOL_VERSION ? theirs : PROTOCOL_VERSION;
    /* The other numbers repeat what arch/ knows. */
    cursor_bytes(body, 5 * sizeof(uint32_t) + sizeof(uint64_t));
    return cursor_string(body);
}

void protocol_put_description(struct outbox *outbox, uint32_t version,
                              const struct unwinder_description *description)
{
    size_t body = begin_message(outbox, MESSAGE_HELLO);

    put_u32(outbox, version);
    put_u32(outbox, DESCRIPTION_TAKES_REQUESTS_AHEAD |
                        (description->has_fast_path ? DESCRIPTION_HAS_FAST_PATH : 0) |
                        (description->lacks_debug_frame ? DESCRIPTION_LACKS_DEBUG_FRAME : 0));
    put_string(outbox, description->name);
    put_string(outbox, description->version);
    put_string(outbox, description->api);
    put_string(outbox, description->unsupported);
    put_u32(outbox, description->tables);
    end_message(outbox, body);
}

void protocol_get_description(struct cursor *body, const struct arch *arch,
                              struct unwinder_description *description, bool *takes_requests_ahead)
{
    uint32_t version = cursor_u32(body);

    if (version < 1 || version > PROTOCOL_VERSION)
        cursor_fail(body, "it speaks a version of the protocol that this unwindiff does not");

    uint32_t flags = cursor_u32(body);

    *takes_requests_ahead = flags & DESCRIPTION_TAKES_REQUESTS_AHEAD;
    description->has_fast_path = flags & DESCRIPTION_HAS_FAST_PATH;
    description->lacks_debug_frame = flags & DESCRIPTION_LACKS_DEBUG_FRAME;
    description->name = cursor_string(body);
    description->version = cursor_string(body);
    description->api = cursor_string(body);

    const char *unsupported = cursor_string(body);

    description->unsupported = *unsupported ? unsupported : NULL;
    description->tables = version >= 2 ? cursor_u32(body) & ALL_TABLES : 0;
    if (version == 1 && !arch->is_in_protocol_1 && !description->unsupported)
        description->unsupported =
            "the adapter speaks version 1 of the protocol, and this architecture needs version 2";
    /* This also turns away a program that only echoes the request. */
    if (!isalnum((unsigned char)*description->name))
        cursor_fail(body, "the unwinder's name does not start with a letter or a digit");
}

void protocol_put_space(struct outbox *outbox, enum message_type type, uint32_t space)
{
    size_t body = begin_message(outbox, type);

    put_u32(outbox, space);
    end_message(outbox, body);
}

uint32_t protocol_get_space(struct cursor *body)
{
    return get_bounded(body, PROTOCOL_MAX_SPACES - 1, "an address space's number is too high");
}

void protocol_put_module(struct outbox *outbox, uint32_t space, const struct module_layout *module)
{
    size_t body = begin_message(outbox, MESSAGE_MODULE);

    put_u32(outbox, space);
    put_u32(outbox, module->kind);
    put_u64(outbox, module->start);
    put_u64(outbox, module->end);
    put_u64(outbox, module->bias);
    put_u64(outbox, module->eh_frame_hdr.address);
    put_u64(outbox, module->eh_frame_hdr.size);
    put_u64(outbox, module->eh_frame.address);
    put_u64(outbox, module->eh_frame.size);
    put_u32(outbox, module->segment_count);
    for (size_t i = 0; i < module->segment_count; i++) {
        const struct segment *segment = &module->segments[i];

        put_u64(outbox, segment->address);
        put_u64(outbox, segment->size);
        put_u64(outbox, segment->file_offset);
        put_u64(outbox, segment->file_size);
        put_u32(outbox, segment->flags);
    }
    put_string(outbox, module->name);
    put_string(outbox, module->path);
    put_string(outbox, module->debug_path);
    put_u32(outbox, module->section_count);
    for (size_t i = 0; i < module->section_count; i++) {
        const struct module_section *section = &module->sections[i];

        put_string(outbox, section->name);
        put_u64(outbox, section->address);
        put_u64(outbox, section->size);
        put_u64(outbox, section->file_offset);
        put_u32(outbox, section->flags);
    }
    end_message(outbox, body);
}

/* Version 1 has no list, and a later version may have a longer one. */
static void get_sections(struct cursor *body, struct module_layout *module)
{
    uint32_t count = cursor_left(body) ? cursor_u32(body) : 0;

    module->section_count = count < MAX_SECTIONS ? count : MAX_SECTIONS;
    for (size_t i = 0; i < module->section_count; i++) {
        struct module_section *section = &module->sections[i];

        section->name = cursor_string(body);
        section->address = cursor_u64(body);
        section->size = cursor_u64(body);
        section->file_offset = cursor_u64(body);
        section->flags = cursor_u32(body);
    }
}

uint32_t protocol_get_module(struct cursor *body, struct module_layout *module)
{
    uint32_t space = protocol_get_space(body);
    uint32_t kind = cursor_u32(body);

    module->kind = kind <= MODULE_MISSING ? kind : MODULE_MISSING;
    module->start = cursor_u64(body);
    module->end = cursor_u64(body);
    module->bias = cursor_u64(body);
    module->eh_frame_hdr.address = cursor_u64(body);
    module->eh_frame_hdr.size = cursor_u64(body);
    module->eh_frame.address = cursor_u64(body);
    module->eh_frame.size = cursor_u64(body);
    module->segment_count = get_bounded(body, MAX_SEGMENTS, "there are too many segments");
    for (size_t i = 0; i < module->segment_count; i++) {
        struct segment *segment = &module->segments[i];

        segment->address = cursor_u64(body);
        segment->size = cursor_u64(body);
        segment->file_offset = cursor_u64(body);
        segment->file_size = cursor_u64(body);
        segment->flags = cursor_u32(body);
    }
    module->name = cursor_string(body);
    module->path = cursor_string(body);
    module->debug_path = cursor_string(body);
    get_sections(body, module);
    return space;
}

void protocol_put_unwind(struct outbox *outbox, uint32_t space, uint32_t serial, uint32_t flags,
                         const struct snapshot *snapshot)
{
    size_t body = begin_message(outbox, MESSAGE_UNWIND);

    put_u32(outbox, space);
    put_u32(outbox, serial);
    put_u32(outbox, flags);
    put_registers(outbox, &snapshot->registers);
    put_u32(outbox, snapshot->range_count);
    for (size_t i = 0; i < snapshot->range_count; i++) {
        const struct memory_range *range = &snapshot->ranges[i];

        put_u64(outbox, range->address);
        put_u64(outbox, range->size);
        put_bytes(outbox, range->bytes, range->size);
    }
    put_u32(outbox, snapshot->extra_count);
    for (size_t i = 0; i < snapshot->extra_count; i++) {
        put_string(outbox, snapshot->extras[i].name);
        put_u64(outbox, snapshot->extras[i].value);
    }
    end_message(outbox, body);
}

void protocol_get_unwind(struct cursor *body, struct unwind_request *request)
{
    struct snapshot *snapshot = &request->snapshot;

    request->space = protocol_get_space(body);
    request->serial = cursor_u32(body);
    request->flags = cursor_u32(body);
    get_registers(body, &snapshot->registers);
    snapshot->range_count = get_bounded(body, MAX_MEMORY_RANGES, "there are too many memory ranges");
    for (size_t i = 0; i < snapshot->range_count; i++) {
        struct memory_range *range = &snapshot->ranges[i];

        range->address = cursor_u64(body);
        range->size = cursor_u64(body);
        range->bytes = cursor_bytes(body, range->size);
    }
    snapshot->extra_count = get_bounded(body, MAX_EXTRA_VALUES, "there are too many extra values");
    for (size_t i = 0; i < snapshot->extra_count; i++) {
        snapshot->extras[i].name = cursor_string(body);
        snapshot->extras[i].value = cursor_u64(body);
    }
}

void protocol_put_stack(struct outbox *outbox, uint32_t serial, const struct stack *stack)
{
    size_t body = begin_message(outbox, MESSAGE_UNWIND);

    put_u32(outbox, serial);
    put_u64(outbox, stack->nanoseconds);
    put_u32(outbox, stack->count);
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        uint8_t traits[] = {frame->kind, frame->method, frame->has_sp ? FRAME_HAS_SP : 0};

        put_u64(outbox, frame->pc);
        put_u64(outbox, frame->sp);
        put_bytes(outbox, traits, sizeof traits);
        put_registers(outbox, &frame->registers);
    }
    put_string(outbox, stack->stop);
    put_string(outbox, stack->detail);
    end_message(outbox, body);
}

static void get_frame(struct cursor *body, struct stack *stack)
{
    uint64_t pc = cursor_u64(body);
    uint64_t sp = cursor_u64(body);
    uint8_t kind = cursor_u8(body);
    uint8_t method = cursor_u8(body);

    if (kind >= FRAME_KIND_COUNT) {
        cursor_fail(body, "a frame's kind is unknown");
        return;
    }

    struct frame *frame = stack_push(stack, pc, kind, method < METHOD_COUNT ? method : METHOD_UNSTATED);

    if (cursor_u8(body) & FRAME_HAS_SP)
        frame_set_sp(frame, sp);
    get_registers(body, &frame->registers);
}

void protocol_get_stack(struct cursor *body, uint32_t serial, struct stack *stack)
{
    stack_reset(stack, STACK_ANSWERED);
    if (cursor_u32(body) != serial)
        cursor_fail(body, "the serial number is that of another request");
    stack->nanoseconds = cursor_u64(body);

    uint32_t count = get_bounded(body, MAX_FRAMES, "there are more than 4096 frames");

    for (uint32_t i = 0; i < count && cursor_ok(body); i++)
        get_frame(body, stack);

    const char *stop = cursor_string(body);

    stack_stop(stack, stop, cursor_string(body));
    if (!*stop)
        cursor_fail(body, "the stop reason is empty");
}
