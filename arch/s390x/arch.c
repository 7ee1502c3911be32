#include "arch/arch.h"

#include <elf.h>

#define REGISTER_TABLE "arch/s390x/registers.def"
#include "arch/register_table.h"

const struct arch arch_s390x = {
    .name = "s390x",
    .perf_machine = "s390x",
    .elf_machine = EM_S390,
    .word_size = 8,
    .is_big_endian = true,
    .return_address_column = 14,
    .default_row = {.cfa_from_sp = 160, .sp_from_cfa = -160, .save_area = 160, .sp_needs_rule = true},
    /* Only code that is built with -mbackchain has this record. */
    .frame_chain = {.holder = "r15", .return_offset = 112, .is_back_chain = true},
    .sframe = {.number = 4, .cfa_factor = 8, .cfa_bias = 160, .has_register_offsets = true},
    .floats = 0xffff0000,
    REGISTER_FIELDS,
};
