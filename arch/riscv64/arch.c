#include "arch/arch.h"

#include <elf.h>

/* x0 has no row, and released formats have each register under its DWARF number. */
#define FIRST_REGISTER_NUMBER 1
#define REGISTER_TABLE "arch/riscv64/registers.def"
#include "arch/register_table.h"

const struct arch arch_riscv64 = {
    .name = "riscv64",
    .perf_machine = "riscv64",
    .elf_machine = EM_RISCV,
    .word_size = 8,
    .return_address_column = 1,
    REGISTER_FIELDS,
};
