#include "arch/arch.h"

#include <elf.h>

#define REGISTER_TABLE "arch/ppc64le/registers.def"
#include "arch/register_table.h"

const struct arch arch_ppc64le = {
    .name = "ppc64le",
    .aliases = {"ppc64el", "powerpc64le"},
    .perf_machine = "ppc64le",
    .elf_machine = EM_PPC64,
    .word_size = 8,
    .return_address_column = 65,
    .default_row = {.save_area = 32},
    .frame_chain = {.holder = "r1", .return_offset = 16, .is_back_chain = true},
    .red_zone = 288,
    .probe_names = {{"lr", "link"}, {"pc", "nip"}},
    REGISTER_FIELDS,
};
