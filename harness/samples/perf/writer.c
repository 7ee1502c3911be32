#include "harness/samples/perf/writer.h"

#include <sys/mman.h>
#include <zstd.h>

#include "harness/samples/perf/byte_order.h"
#include "harness/system/message.h"

#define COMPRESSION_LEVEL 3
/* Records are compressed in batches of about this size, each of which is one round of perf's ordering. */
#define BATCH_SIZE (512 * 1024)
#define NANOSECONDS_PER_RECORD 1000
#define COMMAND_NAME_LENGTH 15

#define SAMPLE_TYPE                                                                                     \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | \
     PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)
/* The header, a word for each of the five plain fields, the ABI, and the stack's two sizes. */
#define SAMPLE_FIXED_WORDS 9

struct file_start {
    struct perf_file_header header;
    struct perf_event_attr attribute;
    struct perf_file_section ids;
};

struct perf_writer {
    char *path;
    FILE *file;
    const struct arch *arch;
    uint32_t pid;
    uint32_t stack_size;
    uint64_t register_mask;
    uint64_t time;
    uint64_t data_size;
    ZSTD_CCtx *compressor;
    GByteArray *batch;
};

static uint64_t register_mask(const struct perf_writer_options *options)
{
    const struct arch *arch = options->arch;
    uint64_t mask = 0;

    for (size_t i = 0; i < arch->register_count; i++)
        if (!(options->omitted_registers & register_bit(arch->registers[i].number)))
            mask |= UINT64_C(1) << arch->registers[i].perf;
    for (size_t i = 0; options->with_extras && i < arch->extra_count; i++)
        if (arch->extras[i].perf != NOT_IN_PERF)
            mask |= UINT64_C(1) << arch->extras[i].perf;
    return mask;
}

uint32_t perf_writer_max_stack_size(const struct arch *arch)
{
    return PERF_MAX_RECORD_SIZE - 8 * (SAMPLE_FIXED_WORDS + arch->register_count + arch->extra_count);
}

static bool write_bytes(struct perf_writer *writer, const void *bytes, size_t size, GError **error)
{
    return fwrite(bytes, 1, size, writer->file) == size || fail_errno(error, "cannot write %s", writer->path);
}

static bool write_tool_record(struct perf_writer *writer, uint32_t type, const void *body, size_t size,
                              GError **error)
{
    struct perf_event_header header = {.type = type, .size = sizeof header + size};

    writer->data_size += header.size;
    header = perf_reordered_header(header, writer->arch->is_big_endian);
    return write_bytes(writer, &header, sizeof header, error) && write_bytes(writer, body, size, error);
}

/* All batches are one zstd frame that never ends: perf misreads a record in which a frame does. */
static bool write_batch(struct perf_writer *writer, GError **error)
{
    uint8_t body[PERF_MAX_RECORD_SIZE - sizeof(struct perf_event_header)];
    ZSTD_inBuffer input = {.src = writer->batch->data, .size = writer->batch->len};

    for (size_t left = input.size; left;) {
        ZSTD_outBuffer output = {.dst = body, .size = sizeof body};

        left = ZSTD_compressStream2(writer->compressor, &output, &input, ZSTD_e_flush);
        if (ZSTD_isError(left))
            return fail(error, "cannot compress %s: %s", writer->path, ZSTD_getErrorName(left));
        if (!write_tool_record(writer, PERF_TOOL_COMPRESSED, body, output.pos, error))
            return false;
    }
    g_byte_array_set_size(writer->batch, 0);
    return write_tool_record(writer, PERF_TOOL_FINISHED_ROUND, "", 0, error);
}

static void put_word(struct perf_writer *writer, uint64_t value)
{
    uint8_t bytes[sizeof value];

    store_unsigned(bytes, sizeof bytes, writer->arch->is_big_endian, value);
    g_byte_array_append(writer->batch, bytes, sizeof bytes);
}

static void put_pair(struct perf_writer *writer, uint32_t first, uint32_t second)
{
    put_word(writer,
             writer->arch->is_big_endian ? (uint64_t)first << 32 | second : first | (uint64_t)second << 32);
}

static void put_padded(struct perf_writer *writer, const void *bytes, size_t size)
{
    static const uint8_t zeroes[8];

    g_byte_array_append(writer->batch, bytes, size);
    g_byte_array_append(writer->batch, zeroes, -size % 8);
}

/* A sample has these two fields near its start, and every other record at its end. */
static void put_thread_and_time(struct perf_writer *writer, uint32_t tid)
{
    writer->time += NANOSECONDS_PER_RECORD;
    put_pair(writer, writer->pid, tid);
    put_word(writer, writer->time);
}

/* Leaves room for the header, and returns its place. */
static size_t begin_record(struct perf_writer *writer)
{
    put_word(writer, 0);
    return writer->batch->len - sizeof(struct perf_event_header);
}

static bool end_record(struct perf_writer *writer, size_t start, uint32_t type, uint16_t misc, GError **error)
{
    size_t size = writer->batch->len - start;
    struct perf_event_header header = {.type = type, .misc = misc, .size = size};

    if (size > PERF_MAX_RECORD_SIZE) {
        g_byte_array_set_size(writer->batch, start);
        return fail(error, "%s: a record of %zu bytes is more than perf.data can hold", writer->path, size);
    }
    header = perf_reordered_header(header, writer->arch->is_big_endian);
    memcpy(writer->batch->data + start, &header, sizeof header);
    return writer->batch->len < BATCH_SIZE || write_batch(writer, error);
}

static bool add_command(struct perf_writer *writer, const char *command, GError **error)
{
    g_autofree char *base = g_path_get_basename(command);
    g_autofree char *name = g_strndup(base, COMMAND_NAME_LENGTH);
    size_t start = begin_record(writer);

    put_pair(writer, writer->pid, writer->pid);
    put_padded(writer, name, strlen(name) + 1);
    put_thread_and_time(writer, writer->pid);
    return end_record(writer, start, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, error);
}

struct perf_writer *perf_writer_create(const char *path, const struct perf_writer_options *options,
                                       GError **error)
{
    static const struct file_start blank;
    struct perf_writer *writer = g_new(struct perf_writer, 1);

    *writer = (struct perf_writer){
        .path = g_strdup(path),
        .arch = options->arch,
        .pid = options->pid,
        .stack_size = options->stack_size,
        .register_mask = register_mask(options),
        .compressor = ZSTD_createCCtx(),
        .batch = g_byte_array_new(),
    };
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    writer->file = fopen(path, "wbe");
    if (!writer->file)
        set_errno_error(error, "cannot create %s", path);
    else if (write_bytes(writer, &blank, sizeof blank, error) &&
             add_command(writer, options->command ? options->command : "unknown", error))
        return writer;
    perf_writer_destroy(writer);
    return NULL;
}

bool perf_writer_set_process(struct perf_writer *writer, uint32_t pid, uint32_t parent, GError **error)
{
    writer->pid = pid;
    if (!parent)
        return true;

    size_t start = begin_record(writer);

    put_pair(writer, pid, parent);
    put_pair(writer, pid, parent);
    put_word(writer, writer->time + NANOSECONDS_PER_RECORD);
    put_thread_and_time(writer, pid);
    return end_record(writer, start, PERF_RECORD_FORK, 0, error);
}

/* Returns the flag that says whether the field holds a build ID or, as zeroes, a device and an inode. */
static uint16_t put_identity(struct perf_writer *writer, const char *build_id)
{
    uint8_t field[4 + PERF_MAX_BUILD_ID_SIZE] = {0};
    size_t size = build_id ? MIN(strlen(build_id) / 2, PERF_MAX_BUILD_ID_SIZE) : 0;

    field[0] = size;
    for (size_t i = 0; i < size; i++)
        field[4 + i] = g_ascii_xdigit_value(build_id[2 * i]) * 16 + g_ascii_xdigit_value(build_id[2 * i + 1]);
    put_padded(writer, field, sizeof field);
    return size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0;
}

bool perf_writer_add_mapping(struct perf_writer *writer, const struct perf_mapping *mapping, GError **error)
{
    size_t start = begin_record(writer);
    uint16_t misc =
        PERF_RECORD_MISC_USER | (mapping->protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA);

    put_pair(writer, writer->pid, writer->pid);
    put_word(writer, mapping->start);
    put_word(writer, mapping->size);
    put_word(writer, mapping->file_offset);
    misc |= put_identity(writer, mapping->build_id);
    put_pair(writer, mapping->protection, MAP_PRIVATE);
    put_padded(writer, mapping->path, strlen(mapping->path) + 1);
    put_thread_and_time(writer, writer->pid);
    return end_record(writer, start, PERF_RECORD_MMAP2, misc, error);
}

/* The format has no way to say that a register of the mask is unknown, so such a sample is refused. */
static bool order_registers(const struct perf_writer *writer, const struct snapshot *snapshot,
                            uint64_t *by_bit, GError **error)
{
    const struct arch *arch = writer->arch;

    for (size_t i = 0; i < arch->register_count; i++) {
        const struct arch_register *entry = &arch->registers[i];

        if (writer->register_mask >> entry->perf & 1 && !registers_has(&snapshot->registers, entry->number))
            return fail(error, "a sample without %s cannot be written to perf.data", entry->name);
        by_bit[entry->perf] = snapshot->registers.value[entry->number];
    }
    for (size_t i = 0; i < arch->extra_count; i++)
        snapshot_extra(snapshot, arch->extras[i].name, &by_bit[arch->extras[i].perf]);
    return true;
}

/* The kernel pads the stack to the requested size. Readers go by the size field, so we need not. */
static void put_stack(struct perf_writer *writer, const struct snapshot *snapshot)
{
    uint64_t size = snapshot->range_count ? MIN(snapshot->ranges[0].size, writer->stack_size) : 0;

    put_word(writer, size + -size % 8);
    if (size) {
        put_padded(writer, snapshot->ranges[0].bytes, size);
        put_word(writer, size);
    }
}

bool perf_writer_add_sample(struct perf_writer *writer, uint32_t tid, const struct snapshot *snapshot,
                            GError **error)
{
    const uint64_t period = 1, kernel_frame_count = 0;
    uint64_t by_bit[NOT_IN_PERF + 1] = {0}, values[64];

    if (!order_registers(writer, snapshot, by_bit, error))
        return false;

    size_t start = begin_record(writer);
    size_t size = registers_pack(writer->register_mask, by_bit, values) * sizeof values[0];

    if (writer->arch->is_big_endian != HOST_IS_BIG_ENDIAN)
        perf_reorder(values, size, sizeof values[0], writer->arch->is_big_endian);
    put_word(writer, snapshot->registers.value[arch_pc(writer->arch)]);
    put_thread_and_time(writer, tid);
    put_word(writer, period);
    put_word(writer, kernel_frame_count);
    put_word(writer, writer->arch->word_size == 4 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64);
    put_padded(writer, values, size);
    put_stack(writer, snapshot);
    return end_record(writer, start, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, error);
}

static bool write_features(struct perf_writer *writer, GError **error)
{
    struct features {
        struct perf_file_section places[2];
        uint32_t machine_size;
        char machine[64];
        struct perf_compression compression;
    } features = {
        .machine_size = sizeof features.machine,
        .compression = {.type = 1, .level = COMPRESSION_LEVEL, .ratio = 1, .buffer_size = 2 * BATCH_SIZE},
    };
    uint64_t start = sizeof(struct file_start) + writer->data_size;
    bool is_big_endian = writer->arch->is_big_endian;

    g_strlcpy(features.machine, writer->arch->perf_machine, sizeof features.machine);
    features.places[0].offset = start + offsetof(struct features, machine_size);
    features.places[0].size = sizeof features.machine_size + sizeof features.machine;
    features.places[1].offset = start + offsetof(struct features, compression);
    features.places[1].size = sizeof features.compression;
    perf_reorder(features.places, sizeof features.places, sizeof(uint64_t), is_big_endian);
    perf_reorder(&features.machine_size, sizeof features.machine_size, sizeof(uint32_t), is_big_endian);
    perf_reorder(&features.compression, sizeof features.compression, sizeof(uint32_t), is_big_endian);
    return write_bytes(writer, &features, sizeof features, error);
}

static struct perf_event_attr describe_event(const struct perf_writer *writer)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_HARDWARE,
        .size = sizeof(struct perf_event_attr),
        .config = PERF_COUNT_HW_INSTRUCTIONS,
        .sample_period = 1,
        .sample_type = SAMPLE_TYPE,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .mmap = 1,
        .comm = 1,
        .mmap_data = 1,
        .sample_id_all = 1,
        .exclude_callchain_user = 1,
        .mmap2 = 1,
        .comm_exec = 1,
        .sample_regs_user = writer->register_mask,
        .sample_stack_user = writer->stack_size,
    };
}

bool perf_writer_finish(struct perf_writer *writer, GError **error)
{
    if (!write_batch(writer, error) || !write_features(writer, error))
        return false;

    struct file_start start = {.attribute = describe_event(writer)};
    uint64_t attribute_size = sizeof start.attribute + sizeof start.ids;

    start.header = (struct perf_file_header){
        .size = sizeof start.header,
        .attribute_size = attribute_size,
        .attributes = {sizeof start.header, attribute_size},
        .data = {sizeof start, writer->data_size},
        .features = {1u << PERF_FEATURE_ARCH | 1u << PERF_FEATURE_COMPRESSED},
    };
    perf_reorder(&start.header, sizeof start.header, sizeof(uint64_t), writer->arch->is_big_endian);
    perf_reorder_attribute(&start.attribute, writer->arch->is_big_endian);
    memcpy(start.header.magic, writer->arch->is_big_endian ? PERF_MAGIC_SWAPPED : PERF_MAGIC,
           PERF_MAGIC_SIZE);
    if (fseeko(writer->file, 0, SEEK_SET) != 0)
        return fail_errno(error, "cannot write %s", writer->path);
    if (!write_bytes(writer, &start, sizeof start, error))
        return false;
    return fclose(g_steal_pointer(&writer->file)) == 0 || fail_errno(error, "cannot write %s", writer->path);
}

void perf_writer_destroy(struct perf_writer *writer)
{
    if (!writer)
        return;
    if (writer->file)
        fclose(writer->file);
    ZSTD_freeCCtx(writer->compressor);
    g_byte_array_unref(writer->batch);
    g_free(writer->path);
    g_free(writer);
}
