#include "harness/samples/perf/header.h"

#define MAX_EVENTS 65536
#define MAX_EVENT_IDS (1 << 20)
#define EVENT_UPDATE_NAME 2
#define BUILD_ID_FIELD_SIZE 24
#define NAMES_CHUNK_SIZE 256

void perf_header_init(struct perf_header *header)
{
    *header = (struct perf_header){
        .events = g_ptr_array_new_with_free_func(g_free),
        .events_by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .names = g_string_chunk_new(NAMES_CHUNK_SIZE),
        .build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
}

void perf_header_deinit(struct perf_header *header)
{
    g_ptr_array_unref(header->events);
    g_hash_table_unref(header->events_by_id);
    g_hash_table_unref(header->build_ids);
    g_string_chunk_free(header->names);
    g_free(header->machine);
    g_free(header->os_release);
}

/* For a recording that has lost the names, which come after the data. */
static const char *default_name(struct perf_header *header, const struct perf_event_attr *attribute)
{
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses"};
    static const char *const software[] = {"cpu-clock",        "task-clock",     "page-faults",
                                           "context-switches", "cpu-migrations", "minor-faults",
                                           "major-faults"};

    if (attribute->type == PERF_TYPE_HARDWARE && attribute->config < G_N_ELEMENTS(hardware))
        return hardware[attribute->config];
    if (attribute->type == PERF_TYPE_SOFTWARE && attribute->config < G_N_ELEMENTS(software))
        return software[attribute->config];

    g_autofree char *name = g_strdup_printf("type-%u-config-%#llx", attribute->type, attribute->config);

    return g_string_chunk_insert_const(header->names, name);
}

void perf_header_add_event(struct perf_header *header, struct cursor *attribute)
{
    struct cursor peek = *attribute;

    cursor_u32(&peek);

    uint32_t stated_size = cursor_u32(&peek);
    uint32_t size = stated_size ? stated_size : PERF_ATTR_SIZE_VER0;

    if (size < PERF_ATTR_SIZE_VER0 || size > cursor_left(attribute)) {
        cursor_fail(attribute, "an event's description has an impossible size");
        return;
    }
    if (header->events->len == MAX_EVENTS) {
        cursor_fail(attribute, "there are more than " G_STRINGIFY(MAX_EVENTS) " events");
        return;
    }

    struct perf_event *event = g_new0(struct perf_event, 1);
    const uint8_t *bytes = attribute->next;

    cursor_bytes(attribute, size);
    memcpy(&event->attribute, bytes, MIN(size, sizeof event->attribute));
    perf_reorder_attribute(&event->attribute, header->is_big_endian);
    event->name = default_name(header, &event->attribute);
    g_ptr_array_add(header->events, event);
}

void perf_header_add_ids(struct perf_header *header, struct cursor *ids)
{
    while (cursor_left(ids) >= sizeof(uint64_t)) {
        uint64_t id = cursor_u64(ids);

        if (g_hash_table_size(header->events_by_id) == MAX_EVENT_IDS)
            cursor_fail(ids, "there are too many event IDs");
        else
            g_hash_table_insert(header->events_by_id, g_memdup2(&id, sizeof id),
                                header->events->pdata[header->events->len - 1]);
    }
}

const struct perf_event *perf_header_event(const struct perf_header *header, uint64_t id)
{
    return g_hash_table_lookup(header->events_by_id, &id);
}

bool perf_header_has_user_stacks(const struct perf_header *header)
{
    const uint64_t needed = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;

    for (size_t i = 0; i < header->events->len; i++) {
        const struct perf_event *event = header->events->pdata[i];

        if ((event->attribute.sample_type & needed) == needed)
            return true;
    }
    return false;
}

bool perf_header_has_user_chains(const struct perf_header *header)
{
    for (size_t i = 0; i < header->events->len; i++) {
        const struct perf_event *event = header->events->pdata[i];

        if (event->attribute.sample_type & PERF_SAMPLE_CALLCHAIN && !event->attribute.exclude_callchain_user)
            return true;
    }
    return false;
}

static bool all_zero(const uint8_t *bytes, size_t size)
{
    static const uint8_t zeroes[PERF_MAX_BUILD_ID_SIZE];

    return memcmp(bytes, zeroes, size) == 0;
}

void perf_build_id_text(const uint8_t *bytes, size_t size, char text[PERF_BUILD_ID_TEXT_SIZE])
{
    size = MIN(size, PERF_MAX_BUILD_ID_SIZE);
    text[0] = '\0';
    if (all_zero(bytes, size))
        return;
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

/* Before Linux 5.11, perf padded a short ID with zeroes and kept no size. */
static size_t unpadded_size(const uint8_t *id)
{
    size_t size = PERF_MAX_BUILD_ID_SIZE;

    while (size > 8 && all_zero(id + size - 4, 4))
        size -= 4;
    return size;
}

static void add_build_id(struct perf_header *header, uint16_t misc, struct cursor *body)
{
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    char text[PERF_BUILD_ID_TEXT_SIZE];

    cursor_u32(body);

    const uint8_t *id = cursor_bytes(body, BUILD_ID_FIELD_SIZE);
    const char *path = cursor_string(body);

    if (!id || !cursor_ok(body) || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    perf_build_id_text(id, misc & PERF_BUILD_ID_HAS_SIZE ? id[PERF_MAX_BUILD_ID_SIZE] : unpadded_size(id),
                       text);
    g_hash_table_insert(header->build_ids, g_strdup(path), g_strdup(text));
}

static void add_build_ids(struct perf_header *header, struct cursor *table)
{
    while (cursor_left(table)) {
        cursor_u32(table);

        uint16_t misc = cursor_u16(table);
        uint64_t size = cursor_u16(table);
        struct cursor body = cursor_take(table, size - sizeof(struct perf_event_header));

        add_build_id(header, misc, &body);
        if (!cursor_ok(&body))
            *table = body;
    }
}

/* A length, then that many bytes, padded with zeroes. */
static char *read_text(struct cursor *cursor)
{
    uint32_t size = cursor_u32(cursor);
    const uint8_t *bytes = cursor_bytes(cursor, size);

    return bytes ? g_strndup((const char *)bytes, size) : NULL;
}

static void replace_text(char **text, struct cursor *cursor)
{
    g_free(*text);
    *text = read_text(cursor);
}

static void add_event_names(struct perf_header *header, struct cursor *body)
{
    uint32_t count = cursor_u32(body);
    uint32_t attribute_size = cursor_u32(body);

    for (uint32_t i = 0; i < count && cursor_ok(body); i++) {
        cursor_bytes(body, attribute_size);

        uint64_t id_count = cursor_u32(body);
        g_autofree char *name = read_text(body);
        struct cursor ids = cursor_take(body, id_count * sizeof(uint64_t));
        uint64_t id = cursor_u64(&ids);
        struct perf_event *event = g_hash_table_lookup(header->events_by_id, &id);

        if (!event && i < header->events->len)
            event = header->events->pdata[i];
        if (event && name)
            event->name = g_string_chunk_insert_const(header->names, name);
    }
}

bool perf_feature_is_used(uint64_t feature)
{
    return feature == PERF_FEATURE_BUILD_ID || feature == PERF_FEATURE_OS_RELEASE ||
           feature == PERF_FEATURE_ARCH || feature == PERF_FEATURE_EVENT_DESCRIPTIONS ||
           feature == PERF_FEATURE_COMPRESSED;
}

void perf_header_add_feature(struct perf_header *header, uint64_t feature, struct cursor *body)
{
    switch (feature) {
    case PERF_FEATURE_BUILD_ID:
        add_build_ids(header, body);
        break;
    case PERF_FEATURE_OS_RELEASE:
        replace_text(&header->os_release, body);
        break;
    case PERF_FEATURE_ARCH:
        replace_text(&header->machine, body);
        break;
    case PERF_FEATURE_EVENT_DESCRIPTIONS:
        add_event_names(header, body);
        break;
    case PERF_FEATURE_COMPRESSED:
        cursor_bytes(body, offsetof(struct perf_compression, buffer_size));
        header->compression_size = cursor_u32(body);
        break;
    default:
        break;
    }
}

static void update_event(struct perf_header *header, struct cursor *body)
{
    uint64_t subject = cursor_u64(body);
    uint64_t id = cursor_u64(body);
    struct perf_event *event = g_hash_table_lookup(header->events_by_id, &id);

    if (event && subject == EVENT_UPDATE_NAME)
        event->name = g_string_chunk_insert_const(header->names, cursor_string(body));
}

void perf_header_add_record(struct perf_header *header, const struct perf_event_header *record,
                            struct cursor *body)
{
    switch (record->type) {
    case PERF_TOOL_ATTRIBUTE:
        perf_header_add_event(header, body);
        perf_header_add_ids(header, body);
        break;
    case PERF_TOOL_BUILD_ID:
        add_build_id(header, record->misc, body);
        break;
    case PERF_TOOL_EVENT_UPDATE:
        update_event(header, body);
        break;
    case PERF_TOOL_FEATURE:
        perf_header_add_feature(header, cursor_u64(body), body);
        break;
    default:
        break;
    }
}
