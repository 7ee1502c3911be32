/* x86-64, without libc. The address after the call that does not return is the start of `after`. */
    .text
    .globl _start
    .type _start, @function
_start:
    .cfi_startproc
    .cfi_undefined rip
    call after
    call without_cfi
    call before
    hlt
    .cfi_endproc
    .size _start, . - _start

    .type before, @function
before:
    .cfi_startproc
    push %rbx
    .cfi_def_cfa_offset 16
after_push:
    nop
within_a_row:
    call quit
    .cfi_endproc
    .size before, . - before

    .type after, @function
after:
    .cfi_startproc
    ret
    .cfi_endproc
    .size after, . - after

/* Its first row is the same as the last of `after`. */
    .type quit, @function
quit:
    .cfi_startproc
    mov $60, %eax
    xor %edi, %edi
    syscall
    .cfi_endproc
    .size quit, . - quit

    .type without_cfi, @function
without_cfi:
    nop
uncovered:
    ret
    .size without_cfi, . - without_cfi

    .section .note.GNU-stack, "", @progbits
