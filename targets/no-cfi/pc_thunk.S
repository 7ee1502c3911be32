/*
 * How i386 code learns its own address: a thunk without CFI that returns with a callee-saved register changed,
 * and a call to the next instruction, which is no call at all.
 *
 * @architectures i386
 * @stack __x86.get_pc_thunk.bx main
 * @stack popped_own_address __wrap_main
 * @recovers
 */
#include "assembly.inc"

function main
    open_frame 16
    save_register %ebx, 2
    call __x86.get_pc_thunk.bx
    call 1f
1:  .cfi_adjust_cfa_offset 4
    pop %ecx
    .cfi_adjust_cfa_offset -4
popped_own_address:
    xor %eax, %eax
    restore_register %ebx, 2
    close_frame
    ret
end_function main

function_without_cfi __x86.get_pc_thunk.bx
    mov (%esp), %ebx
    ret
end_function_without_cfi __x86.get_pc_thunk.bx
