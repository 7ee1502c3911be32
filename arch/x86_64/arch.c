#include "arch/arch.h"

#include <elf.h>

#define REGISTER_TABLE "arch/x86_64/registers.def"
#include "arch/register_table.h"

const struct arch arch_x86_64 = {
    .name = "x86_64",
    .aliases = {"x86-64", "amd64"},
    .perf_machine = "x86_64",
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .return_address_column = 16,
    .default_row = {.cfa_from_sp = 8},
    .red_zone = 128,
    .frame_chain = {.holder = "rbp", .return_offset = 8, .gives_sp = true, .sp_offset = 16},
    .sframe = {.number = 3, .cfa_factor = 1},
    .is_in_protocol_1 = true,
    REGISTER_FIELDS,
};
