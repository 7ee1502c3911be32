/* x86-64, without libc: rows that are wrong in ways that something else tends to hide, or to be blamed for. */
#include "assembly.inc"

function _start
    .cfi_undefined rip
    mov $0x1111, %ebx
    xor %r12d, %r12d
    call anchored
    call cfa_in_scratch
    call wrong_below_sp
    xor %edi, %edi
    call same_by_chance
    call pads
    mov $2, %edi
    call recursive
    xor %eax, %eax
    exit_with_result
end_function _start

function anchored
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register rbp
    call wrong_anchor
    pop %rbp
    .cfi_def_cfa rsp, 8
    .cfi_restore rbp
    ret
end_function anchored

/* The CFA rests on rbp, and is a word too low. */
function wrong_anchor
    push $0x7777
    .cfi_def_cfa_offset 16
    push %rbp
    .cfi_def_cfa_offset 24
    mov %rsp, %rbp
    .cfi_def_cfa rbp, 16
    .cfi_offset rbp, -16
    call epilogue
    pop %rbp
    .cfi_def_cfa rsp, 16
    .cfi_restore rbp
    pop %rax
    .cfi_def_cfa_offset 8
    ret
end_function wrong_anchor

function epilogue
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset rbp, -16
    pop %rbp
    .cfi_def_cfa_offset 8
after_pop:
    ret
end_function epilogue

function cfa_in_scratch
    lea 8(%rsp), %r9
    .cfi_def_cfa r9, 0
    call leaf
    .cfi_def_cfa rsp, 8
    ret
end_function cfa_in_scratch

function leaf
in_leaf:
    ret
end_function leaf

/* The old SP is 8 bytes below the new one, and the row says 16. */
function wrong_below_sp
    mov %rsp, %rax
    .cfi_def_cfa_register rax
    sub $256, %rsp
    mov %rax, -8(%rsp)
    movq $0, -16(%rsp)
    .cfi_escape 0x0f, 5, 0x77, 0x70, 0x06, 0x23, 8
misplaced_cfa:
    mov -8(%rsp), %rsp
    .cfi_def_cfa rsp, 8
    ret
end_function wrong_below_sp

/* r12 has no rule, and is overwritten with the value that it had. */
function same_by_chance
    push %r12
    .cfi_adjust_cfa_offset 8
overwrite:
    mov %rdi, %r12
    pop %r12
    .cfi_adjust_cfa_offset -8
    ret
end_function same_by_chance

/* The row comes late, so in the prologue it finds the next frame's return address, which is the same one. */
function recursive
    push %rbp
    mov %rsp, %rbp
    push 8(%rbp)
late_row:
    pop %rax
    .cfi_def_cfa rbp, 16
    .cfi_offset rbp, -16
    dec %edi
    js 1f
    call recursive
1:  pop %rbp
    .cfi_def_cfa rsp, 8
    .cfi_restore rbp
    ret
end_function recursive

/* These name callee-saved registers, and change none. */
function pads
    mov %rbx, %rbx
    cmp %rax, %rbx
    test %r12, %r12
    mov %rbx, %rax
    lea (%rbx), %rcx
    ret
end_function pads
