/* Reads any bytes as perf.data, and checks what recording.h promises. FUZZ_ROOT holds the files it may open.
 */
#include "harness/samples/maps/recording.h"
#include "pytest/perf/fuzz_input.h"

static void check_space(const struct address_space *space)
{
    uint64_t end = 0;

    g_assert_cmpuint(space->modules->len, ==, space->modules_by_address->len);
    for (size_t i = 0; i < space->modules->len; i++) {
        const struct module *module = space->modules_by_address->pdata[i];
        struct symbol symbol;
        uint8_t byte;

        g_assert_true(end <= module->layout.start && module->layout.start < module->layout.end);
        g_assert_true(address_space_find(space, module->layout.start) == module);
        end = module->layout.end;
        module_symbol_at(module, end - 1, &symbol);
        module_read(module, module->layout.start, &byte, 1);
    }
}

static void check_sample(const struct sample *sample)
{
    const struct snapshot *snapshot = &sample->snapshot;

    check_space(sample->space);
    if (!sample->arch)
        return;
    g_assert_true(registers_has(&snapshot->registers, arch_pc(sample->arch)));
    g_assert_cmphex(snapshot->ranges[0].address, ==, snapshot->registers.value[arch_sp(sample->arch)]);
    /* The sanitizer checks that all these bytes are there. */
    g_free(g_memdup2(snapshot->ranges[0].bytes, snapshot->ranges[0].size));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct recording_options options = {.symfs = g_getenv("FUZZ_ROOT"), .self_contained = true};
    g_autoptr(GError) error = NULL;
    struct recording *recording = recording_open(fuzz_input_path(bytes, size), &options, &error);
    struct sample *sample = NULL;
    struct symbol symbol;

    while (recording && recording_next(recording, &sample, &error) && sample) {
        check_sample(sample);
        for (size_t i = 0; i < sample->kernel_frame_count; i++)
            recording_kernel_symbol(recording, sample->kernel_frames[i], &symbol);
    }
    g_assert_true(recording || error);
    if (recording)
        recording_warn_of_missing_files(recording);
    recording_close(recording);
    return 0;
}
