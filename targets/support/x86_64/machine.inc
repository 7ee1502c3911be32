#include "../x86/instructions.inc"

#define WORD 8
#define ENTRY_CFA_OFFSET 8

#define STACK_POINTER %rsp
#define FRAME_POINTER %rbp
#define RESULT %rax
#define SCRATCH0 %rcx
#define SCRATCH1 %rdx
#define SAVED0 %rbx
#define SAVED1 %r12
#define SAVED2 %r13
#define SAVED_REGISTERS %rbx, %r12, %r13, %r14, %r15

#define DWARF_STACK_POINTER 7
#define DWARF_FRAME_POINTER 6
#define DWARF_RETURN_ADDRESS 16
#define DWARF_SCRATCH0 2
#define DWARF_SCRATCH1 1
#define DWARF_SAVED0 3
#define DWARF_SAVED1 12
#define DWARF_SAVED2 13

.macro address_of to, symbol
    lea \symbol(%rip), \to
.endm

.macro enter_kernel number
    mov $(\number), %rax
    syscall
.endm

.macro exit_with_result
    mov %eax, %edi
    enter_kernel 231
.endm

.macro system_call_body
    mov %rdi, %rax
    mov %rsi, %rdi
    mov %rdx, %rsi
    mov %rcx, %rdx
    mov %r8, %r10
    syscall
    ret
.endm
