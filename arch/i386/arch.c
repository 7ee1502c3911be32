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
    .frame_chain = {.holder = "ebp", .return_offset = 4, .gives_sp = true, .sp_offset = 8},
    .is_in_protocol_1 = true,
    REGISTER_FIELDS,
};
