#include "arch/arch.h"

#include <elf.h>

static const struct arch_register registers[] = {
#define REG ARCH_REGISTER_ROW
#include "arch/x86_64/registers.def"
};

const struct arch arch_x86_64 = {
    .name = "x86_64",
    .aliases = {"x86-64", "amd64"},
    .perf_machine = "x86_64",
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .return_address_column = 16,
    .red_zone = 128,
    .registers = registers,
    .register_count = sizeof registers / sizeof registers[0],
};
