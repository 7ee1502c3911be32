#include "arch/x86/assembly.h"

const struct assembly assembly_x86_64 = {
    X86_ASSEMBLY,
    .registers = "rax/ax rbx/bx rcx/cx rdx/dx rsi/si rdi/di rbp/bp rsp/sp rip/ip "
                 "r8 r9 r10 r11 r12 r13 r14 r15",
    .other_registers = "rflags/eflags/flags",
    .stack_pointer = "rsp",
    .program_counter = "rip",
    .return_address = "rip",
    .libunwind_prefix = "UNW_X86_64_",
    .exit = "mov eax, 231; mov edi, 0; syscall",
};
