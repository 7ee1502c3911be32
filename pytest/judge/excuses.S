/*
 * x86-64, without libc. Each excusing cause sits in the middle of the same chain of right frames:
 * _start, outermost, framed, saving, THE EXCUSE, below, spinning. Two of them can only be the innermost frame.
 */
.macro function name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \register, 0
.endm

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
    .cfi_restore \register
.endm

/* Many samples with the same stack. */
.macro spin label
\label:
    .fill 120, 1, 0x90
\label\()_end:
.endm

    .text
    .globl _start
function _start
    .cfi_undefined rip
    mov $9, %eax /* mmap a page for the generated code */
    xor %edi, %edi
    mov $4096, %esi
    mov $7, %edx
    mov $0x22, %r10d
    mov $-1, %r8
    xor %r9d, %r9d
    syscall
    movl $0xc3d6ff, (%rax) /* call *%rsi; ret */
    mov %rax, %r13
    mov $0x1111, %ebx
    mov $0x2222, %r12d
    mov $below, %esi
    .irp excuse, $without_cfi, %r13, $wrong_cfa, $wrong_slot, $huge, $popped, $red_zone
    mov \excuse, %rdi
    call outermost
    .endr
    mov $60, %eax
    xor %edi, %edi
    syscall
end _start

function outermost
    call framed
    ret
end outermost

function framed
    save %rbp
    mov %rsp, %rbp
    .cfi_def_cfa_register rbp
    call saving
    .cfi_def_cfa_register rsp
    restore %rbp
    ret
end framed

function saving
    save %rbp
    save %rbx
    mov $0x3333, %ebp
    mov $0x4444, %ebx
    call *%rdi
    restore %rbx
    restore %rbp
    ret
end saving

    .type without_cfi, @function
without_cfi:
    call below
    ret
    .size without_cfi, . - without_cfi

function wrong_cfa
    push $0x5555
    call below
    pop %rax
    ret
end wrong_cfa

function wrong_slot
    push $0x6666
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset rbx, 0
    call below
    pop %rax
    .cfi_adjust_cfa_offset -8
    .cfi_restore rbx
    ret
end wrong_slot

function huge
    sub $0x3000, %rsp
    .cfi_adjust_cfa_offset 0x3000
    call below
    add $0x3000, %rsp
    .cfi_adjust_cfa_offset -0x3000
    ret
end huge

function popped
    save %rbx
    pop %rbx
    .cfi_adjust_cfa_offset -8
    spin after_pop
    ret
end popped

function red_zone
    mov %rbx, -8(%rsp)
    .cfi_offset rbx, -16
    xor %ebx, %ebx
    spin live_below_sp
    mov -8(%rsp), %rbx
    .cfi_restore rbx
    ret
end red_zone

function below
    save %rbx
    mov $0x7777, %ebx
    call spinning
    restore %rbx
    ret
end below

function spinning
    spin in_spinning
    ret
end spinning

    .section .note.GNU-stack, "", @progbits
