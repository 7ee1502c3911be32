/* x86-64, without libc. Two features, each in three functions, of which `both` has the one and then the other. */
.macro function name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

/* From the label on, the CFA is in rbx for two instructions. */
.macro anchored label
    push %rbx
    .cfi_def_cfa_offset 16
    .cfi_offset rbx, -16
    mov %rsp, %rbx
    .cfi_def_cfa_register rbx
\label:
    nop
    pop %rbx
    .cfi_def_cfa rsp, 8
    .cfi_restore rbx
.endm

/* Likewise, it is DW_OP_breg7 4, DW_OP_dup, DW_OP_drop, DW_OP_plus_uconst 4. */
.macro computed label
    nop
    .cfi_escape 0x0f, 6, 0x77, 4, 0x12, 0x13, 0x23, 4
\label:
    nop
    nop
    .cfi_def_cfa rsp, 8
.endm

    .text
    .globl _start
function _start
    .cfi_undefined rip
    call deep
    call second_anchored
    call first_computed
    call second_computed
    call both
    mov $60, %eax
    xor %edi, %edi
    syscall
end _start

function deep
    call first_anchored
end deep

function first_anchored
    anchored anchored_1
end first_anchored

function second_anchored
    anchored anchored_2
end second_anchored

function first_computed
    computed computed_1
end first_computed

function second_computed
    computed computed_2
end second_computed

function both
    anchored anchored_3
    computed computed_3
end both

    .section .note.GNU-stack, "", @progbits
