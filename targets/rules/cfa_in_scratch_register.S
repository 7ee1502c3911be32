/*
 * The CFA is in a register that calls do not preserve, as in a prologue that realigns the stack. Only the
 * innermost frame can be unwound so, and only by an unwinder that keeps every sampled register.
 *
 * @architectures i386 x86_64 aarch64
 * @reaches by_register by_expression
 * @emits DW_OP_breg0 DW_OP_breg1 DW_OP_breg2
 * @emits[aarch64] DW_OP_breg18 DW_OP_breg30
 * @clean
 */
#include "cases.inc"

main_calls by_register, by_expression

/* In the order of their DWARF numbers, with `-` for SP. */
#if defined __aarch64__
#define REGISTERS x0, x1, x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19, \
    x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, x30
#elif defined __x86_64__
#define REGISTERS %rax, %rdx, %rcx, %rbx, %rsi, %rdi, %rbp, -, %r8, %r9, %r10, %r11, %r12, %r13, %r14, %r15
#else
#define REGISTERS %eax, %ecx, %edx, %ebx, -, %ebp, %esi, %edi
#endif

.macro describe_by_register register
    .cfi_def_cfa \register, number
.endm

.macro describe_by_expression register
    cfi_cfa_expression BREG(number, number)
.endm

/* Each register holds the CFA less its own number, so one that is taken for another shows. */
.macro through_each_register name
function \name
    open_frame 128
    for_each_saved save_register
    .set number, 0
    .irp register, REGISTERS
    .ifnc \register, -
    add_constant \register, STACK_POINTER, (128-number)
    describe_\name \register
    .endif
    .set number, number + 1
    .endr
    nop
    .cfi_def_cfa STACK_POINTER, 128
    for_each_saved restore_register
end_case \name
.endm

through_each_register by_register
through_each_register by_expression
