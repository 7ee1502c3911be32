/*
 * An architecture that is unlike all that we have, made from aarch64. It is big-endian, its link register is
 * DWARF column 65, its CFA is 160 bytes above the caller's SP, and callees save registers in those bytes.
 */
#ifndef UNWINDIFF_PYTEST_PORTING_UNLIKE_H
#define UNWINDIFF_PYTEST_PORTING_UNLIKE_H

#include "arch/arch.h"

static inline const struct arch *unlike_architecture(void)
{
    static struct arch_register registers[MAX_REGISTERS];
    static struct arch arch;

    arch = *arch_by_name("aarch64");
    arch.registers = memcpy(registers, arch.registers, arch.register_count * sizeof *registers);
    registers[arch_register_by_role(&arch, ROLE_LINK)->number].dwarf = arch.return_address_column = 65;
    arch.is_big_endian = true;
    arch.default_row = (struct default_row){.cfa_from_sp = 160, .sp_from_cfa = -160, .save_area = 160};
    return &arch;
}

#endif
