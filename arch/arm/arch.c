#include "arch/arch.h"

#include <elf.h>

#define REGISTER_TABLE "arch/arm/registers.def"
#include "arch/register_table.h"

const struct arch arch_arm = {
    .name = "arm",
    .aliases = {"armhf", "armv7l", "armv8l"},
    .perf_machine = "armv7l",
    .elf_machine = EM_ARM,
    .word_size = 4,
    .return_address_column = 14,
    /* Only ARM code that is built with -mapcs-frame has this record. */
    .frame_chain = {.holder = "r11", .next_offset = -12, .return_offset = -4},
    .has_ehabi = true,
    .mode_bits = 1,
    .probe_names = {{"r11", "fp"}, {"r12", "ip"}},
    REGISTER_FIELDS,
};
