#include "arch/arch.h"

#include <elf.h>

#define REGISTER_TABLE "arch/i386/registers.def"
#include "arch/register_table.h"

const struct arch arch_i386 = {
    .name = "i386",
    .aliases = {"x86", "x86-32", "i686"},
    .perf_machine = "i686",
    .elf_machine = EM_386,
    .word_size = 4,
    .return_address_column = 8,
    .default_row = {.cfa_from_sp = 4},
    .red_zone = 0,
    REGISTER_FIELDS,
};
