#include "arch/x86/assembly.h"

const struct assembly assembly_i386 = {
    X86_ASSEMBLY,
    .registers = "eax/ax ebx/bx ecx/cx edx/dx esi/si edi/di ebp/bp esp/sp eip/ip",
    .other_registers = "eflags/flags",
    .stack_pointer = "esp",
    .program_counter = "eip",
    .return_address = "eip",
    .libunwind_prefix = "UNW_X86_",
    .exit = "mov eax, 252; mov ebx, 0; int 0x80",
};
