#include "arch/arch.h"

#include <elf.h>

/* x0 has no row, and released formats have each register under its DWARF number. */
#define FIRST_REGISTER_NUMBER 1
#define REGISTER_TABLE "arch/riscv64/registers.def"
#include "arch/register_table.h"

/* The bytes in a vector register. The CFA of a frame with vector locals depends on it. */
static const struct arch_extra extras[] = {{.name = "vlenb", .dwarf = 7202, .perf = NOT_IN_PERF}};

const struct arch arch_riscv64 = {
    .name = "riscv64",
    .perf_machine = "riscv64",
    .elf_machine = EM_RISCV,
    .word_size = 8,
    .return_address_column = 1,
    .frame_chain = {.holder = "s0", .next_offset = -16, .return_offset = -8},
    .is_in_protocol_1 = true,
    REGISTER_FIELDS,
    .extras = extras,
    .extra_count = sizeof extras / sizeof extras[0],
};
