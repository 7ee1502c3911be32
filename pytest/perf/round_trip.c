/* round_trip SEED FILE: writes random mappings and samples, and checks that the reader gives them back. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "harness/samples/maps/recording.h"
#include "harness/samples/perf/writer.h"

#define PAGE_SIZE_BYTES 4096
#define PAGE_COUNT 64
#define FIRST_PAGE_ADDRESS 0x10000000
#define MAX_STEPS 400

/* Each side makes the same trial from the seed, so neither keeps what was written. */
struct trial {
    GRand *random;
    struct perf_writer_options options;
    unsigned steps_left;
    char name[32];
    struct perf_mapping mapping;
    uint32_t tid;
    struct snapshot snapshot;
    uint8_t stack[1 << 16];
    /* The model of the address space: for each page of code, the mapping that was made there last. */
    struct {
        char name[32];
        uint64_t file_offset;
    } pages[PAGE_COUNT];
};

static unsigned below(struct trial *trial, unsigned limit)
{
    return g_rand_int_range(trial->random, 0, (gint32)limit);
}

static struct trial *start_trial(uint32_t seed)
{
    struct trial *trial = g_new0(struct trial, 1);
    const struct arch *arch = arch_at(seed % arch_count());
    uint32_t largest = perf_writer_max_stack_size(arch);

    trial->random = g_rand_new_with_seed(seed);
    trial->options = (struct perf_writer_options){.arch = arch, .pid = 1 + seed, .command = "trial"};
    trial->options.stack_size = below(trial, 3) ? 8 * (1 + below(trial, largest / 8)) : largest;
    trial->options.with_extras = below(trial, 2);
    trial->steps_left = 1 + below(trial, MAX_STEPS);
    return trial;
}

static void end_trial(struct trial *trial)
{
    g_rand_free(trial->random);
    g_free(trial);
}

static void invent_mapping(struct trial *trial)
{
    unsigned first = below(trial, PAGE_COUNT), count = 1 + below(trial, PAGE_COUNT - first);

    snprintf(trial->name, sizeof trial->name, "/absent/%u", trial->steps_left);
    trial->mapping = (struct perf_mapping){
        .start = FIRST_PAGE_ADDRESS + first * PAGE_SIZE_BYTES,
        .size = count * PAGE_SIZE_BYTES,
        .file_offset = below(trial, 100) * PAGE_SIZE_BYTES,
        .protection = below(trial, 4) ? PROT_READ | PROT_EXEC : PROT_READ,
        .path = trial->name,
        .build_id = "0123456789abcdef",
    };
    for (unsigned i = 0; i < count; i++) {
        g_strlcpy(trial->pages[first + i].name, trial->mapping.protection & PROT_EXEC ? trial->name : "",
                  sizeof trial->name);
        trial->pages[first + i].file_offset = trial->mapping.file_offset + i * PAGE_SIZE_BYTES;
    }
}

static void invent_sample(struct trial *trial)
{
    const struct arch *arch = trial->options.arch;
    struct snapshot *snapshot = &trial->snapshot;
    unsigned size = below(trial, 4) ? below(trial, sizeof trial->stack) : below(trial, 9);
    unsigned changes = below(trial, 8) ? 16 : size;

    trial->tid = trial->options.pid + below(trial, 3);
    *snapshot = (struct snapshot){.range_count = 1};
    for (size_t i = 0; i < arch->register_count; i++) {
        uint64_t high = g_rand_int(trial->random), low = g_rand_int(trial->random) >> 1;

        registers_set(&snapshot->registers, arch->registers[i].number, arch_word(arch, high << 32 | low));
    }
    for (size_t i = 0; trial->options.with_extras && i < arch->extra_count; i++)
        if (arch->extras[i].perf != NOT_IN_PERF)
            snapshot->extras[snapshot->extra_count++] =
                (struct extra_value){arch->extras[i].name, 1 + below(trial, 32)};
    /* Some stacks hardly compress, so that a batch needs several records. */
    for (unsigned i = 0; i < changes; i++)
        trial->stack[i] = g_rand_int(trial->random);
    snapshot->ranges[0] = (struct memory_range){snapshot->registers.value[arch_sp(arch)], size, trial->stack};
}

/* Returns true for a sample, and false for a mapping. */
static bool take_step(struct trial *trial)
{
    bool is_sample = below(trial, 4);

    trial->steps_left--;
    if (is_sample)
        invent_sample(trial);
    else
        invent_mapping(trial);
    return is_sample;
}

static void write_trial(struct trial *trial, const char *path)
{
    GError *error = NULL;
    struct perf_writer *writer = perf_writer_create(path, &trial->options, &error);

    while (!error && trial->steps_left) {
        if (take_step(trial))
            perf_writer_add_sample(writer, trial->tid, &trial->snapshot, &error);
        else
            perf_writer_add_mapping(writer, &trial->mapping, &error);
    }
    if (!error)
        perf_writer_finish(writer, &error);
    g_assert_no_error(error);
    perf_writer_destroy(writer);
}

static void compare_snapshots(const struct trial *trial, const struct snapshot *read)
{
    const struct snapshot *written = &trial->snapshot;

    g_assert_cmpmem(&read->registers, sizeof read->registers, &written->registers, sizeof written->registers);
    g_assert_cmphex(read->ranges[0].address, ==, written->ranges[0].address);
    g_assert_cmpmem(read->ranges[0].bytes, read->ranges[0].size, written->ranges[0].bytes,
                    MIN(written->ranges[0].size, trial->options.stack_size));
    g_assert_cmpuint(read->extra_count, ==, written->extra_count);
    for (size_t i = 0; i < read->extra_count; i++)
        g_assert_cmpuint(read->extras[i].value, ==, written->extras[i].value);
}

static void compare_pages(const struct trial *trial, const struct address_space *space)
{
    for (unsigned i = 0; i < PAGE_COUNT; i++) {
        uint64_t address = FIRST_PAGE_ADDRESS + i * PAGE_SIZE_BYTES;
        const struct module *module = address_space_find(space, address);
        bool is_code = module && module_segment_at(module, address);

        g_assert_cmpstr(is_code ? module->layout.name : "", ==, trial->pages[i].name);
        if (is_code) {
            g_assert_cmphex(address - module->layout.bias, ==, trial->pages[i].file_offset);
            g_assert_cmpstr(module_build_id(module), ==, trial->mapping.build_id);
        }
    }
}

static void read_trial(struct trial *trial, const char *path)
{
    GError *error = NULL;
    struct recording *recording =
        recording_open(path, &(struct recording_options){.self_contained = true}, &error);
    struct sample *sample = NULL;

    g_assert_no_error(error);
    for (uint64_t index = 0; trial->steps_left;) {
        if (!take_step(trial))
            continue;
        recording_next(recording, &sample, &error);
        g_assert_no_error(error);
        if (!sample)
            g_error("sample %" PRIu64 " was written and is not read", index);
        g_assert_cmpuint(sample->index, ==, index++);
        g_assert_true(sample->arch == trial->options.arch);
        g_assert_cmpuint(sample->pid, ==, trial->options.pid);
        g_assert_cmpuint(sample->tid, ==, trial->tid);
        g_assert_cmpstr(sample->command, ==, trial->options.command);
        g_assert_cmpuint(sample->requested_stack_size, ==, trial->options.stack_size);
        compare_snapshots(trial, &sample->snapshot);
        compare_pages(trial, sample->space);
    }
    g_assert_true(recording_next(recording, &sample, &error) && !sample);
    recording_close(recording);
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 3);

    uint32_t seed = g_ascii_strtoull(argv[1], NULL, 10);
    struct trial *writing = start_trial(seed), *reading = start_trial(seed);

    write_trial(writing, argv[2]);
    read_trial(reading, argv[2]);
    end_trial(writing);
    end_trial(reading);
    return 0;
}
