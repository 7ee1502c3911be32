/* An exception as OCaml raises it from C: a load of SP and a return, in code that keeps no frame pointer. */
.macro function name
    .type \name, @function
\name:
.endm

    .globl _start
function _start
    call catches
    mov $60, %eax
    xor %edi, %edi
    syscall
    .size _start, . - _start

function catches
    lea 1f(%rip), %rax
    push %rax
    mov %rsp, %r14
    mov $1, %ebp
    call changes_frame_pointer
    ud2
1:  call in_handler
    ret
    .size catches, . - catches

function changes_frame_pointer
    mov $2, %ebp
    call passes_on
    ud2
    .size changes_frame_pointer, . - changes_frame_pointer

function passes_on
    call raises
    ud2
    .size passes_on, . - passes_on

function raises
    mov %r14, %rsp
    ret
    .size raises, . - raises

function in_handler
    ret
    .size in_handler, . - in_handler
