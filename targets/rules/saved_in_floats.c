/*
 * On s390x GCC saves a leaf's registers in floating-point ones, even SP and the return address. A caller
 * keeps its own values in f8 to f15, which callees save.
 *
 * @architectures s390x
 * @runtime freestanding
 * @emits DW_CFA_register
 * @shows objdump --disassemble=saves_registers "ldgr\s+%f\d+,%r11"
 * @shows objdump --disassemble=saves_stack_pointer "ldgr\s+%f\d+,%r15"
 * @shows objdump --disassemble=saves_return_address "ldgr\s+%f\d+,%r14"
 * @shows objdump --disassemble=holds_floats "std\s+%f9,"
 * @stack saves_return_address holds_floats main
 * @clean
 */
#include "target.h"

static FRAME void saves_registers(void)
{
    __asm__ volatile("lghi %%r6, 6; lghi %%r11, 11; lghi %%r13, 13" : : : "r6", "r11", "r13");
}

static FRAME void saves_stack_pointer(void)
{
    char buffer[64];

    escape(buffer);
}

static FRAME void saves_return_address(void)
{
    __asm__ volatile("lghi %%r14, 14; nopr %%r0" : : : "r14");
}

static FRAME long holds_floats(void)
{
    __asm__ volatile("lzdr %%f9; lzdr %%f12" : : : "f9", "f12");
    saves_registers();
    saves_stack_pointer();
    saves_return_address();
    return opaque(0);
}

int main(void)
{
    return HOLDING_PATTERNS(holds_floats());
}
