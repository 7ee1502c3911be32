/* x86-64, without libc. Each label is an instruction at which a test knows what the verdict must be. */
.macro function name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    .globl _start
function _start
    .cfi_undefined rip
    mov $0x1111, %ebx
    mov $0x2222, %r12d
    call framed
    mov $60, %eax
    xor %edi, %edi
    syscall
end _start

/* Its CFA is in rbp, so it shows what its callees did to that register. */
function framed
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register rbp
    call leaf
    call epilogue
    call red_zone
    call without_cfi
    call undescribed_push
    call middle
    call huge
    call forgetful
    call branching
    call trusting
    pop %rbp
    .cfi_def_cfa rsp, 8
    .cfi_restore rbp
    ret
end framed

function leaf
in_leaf:
    ret
end leaf

function epilogue
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset rbp, -16
    pop %rbp
    .cfi_def_cfa_offset 8
after_pop:
    ret
end epilogue

function red_zone
    mov %rbp, -8(%rsp)
    .cfi_offset rbp, -16
    xor %ebp, %ebp
live_below_sp:
    mov -8(%rsp), %rbp
    .cfi_restore rbp
    ret
end red_zone

    .type without_cfi, @function
without_cfi:
    nop
uncovered:
    ret
    .size without_cfi, . - without_cfi

function undescribed_push
    push %rax
after_push:
    pop %rax
    ret
end undescribed_push

function middle
    call wrong_slot
    ret
end middle

/* The rule for rbp names rbx's slot. That shows two frames up, in framed. */
function wrong_slot
    push %rbp
    .cfi_def_cfa_offset 16
    push %rbx
    .cfi_def_cfa_offset 24
    .cfi_offset rbp, -24
misdescribed:
    add $16, %rsp
    .cfi_def_cfa_offset 8
    .cfi_restore rbp
    ret
end wrong_slot

function huge
    sub $0x3000, %rsp
    .cfi_def_cfa_offset 0x3008
past_the_dump:
    add $0x3000, %rsp
    .cfi_def_cfa_offset 8
    ret
end huge

function forgetful
    mov %rbx, %rax
    .cfi_undefined rbx
    xor %ebx, %ebx
undefined_rbx:
    mov %rax, %rbx
    .cfi_same_value rbx
    ret
end forgetful

function branching
    test %rbx, %rbx
    jnz 1f
    hlt
1:  ret
end branching

function trusting
    mov %rsp, %rcx
    .cfi_def_cfa_register rcx
    call innocent
    .cfi_def_cfa_register rsp
    nop
    ret
end trusting

function innocent
    xor %ecx, %ecx
in_innocent:
    ret
end innocent

    .section .note.GNU-stack, "", @progbits
