#include "arch/arch.h"

#include <elf.h>

#define REGISTER_TABLE "arch/aarch64/registers.def"
#include "arch/register_table.h"

/* SVE's vector length, in units of 64 bits. The CFA of a frame with SVE locals depends on it. */
static const struct arch_extra extras[] = {{.name = "vg", .dwarf = 46, .perf = 46}};

const struct arch arch_aarch64 = {
    .name = "aarch64",
    .aliases = {"arm64"},
    .perf_machine = "aarch64",
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .return_address_column = 30,
    .red_zone = 0,
    .frame_chain = {.holder = "x29", .return_offset = 8},
    .sframe = {.number = 2, .cfa_factor = 1},
    .is_in_protocol_1 = true,
    REGISTER_FIELDS,
    .signs_return_addresses = true,
    .extras = extras,
    .extra_count = sizeof extras / sizeof extras[0],
};
