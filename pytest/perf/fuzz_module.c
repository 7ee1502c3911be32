/* Opens any bytes as a mapped ELF file, and asks for its symbols and its code. */
#include "harness/samples/maps/module.h"
#include "pytest/perf/fuzz_input.h"

#define PROBES_PER_SEGMENT 16

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct module *module = module_open("/input", fuzz_input_path(bytes, size), 0x10000, NULL, NULL);
    struct symbol symbol;
    uint8_t code[16];

    if (!module)
        return 0;
    module_symbol_named(module, "space::function", &symbol);
    for (size_t i = 0; i < module->layout.segment_count; i++) {
        const struct segment *segment = &module->layout.segments[i];

        for (unsigned probe = 0; probe < PROBES_PER_SEGMENT; probe++) {
            uint64_t address = segment->address + segment->size / PROBES_PER_SEGMENT * probe;

            if (module_symbol_at(module, address, &symbol))
                g_assert_true(symbol.name && address - symbol.start < symbol.size);
            module_read(module, address, code, sizeof code);
        }
    }
    module_close(module);
    return 0;
}
