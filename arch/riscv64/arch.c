#include "arch/arch.h"

#include <elf.h>

static const struct arch_register registers[] = {
#define REG ARCH_REGISTER_ROW
#include "arch/riscv64/registers.def"
};

const struct arch arch_riscv64 = {
    .name = "riscv64",
    .perf_machine = "riscv64",
    .elf_machine = EM_RISCV,
    .word_size = 8,
    .return_address_column = 1,
    .registers = registers,
    .register_count = sizeof registers / sizeof registers[0],
};
