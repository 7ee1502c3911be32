/* x86-64, without libc: rows whose CFA cannot be one, so that their slots lie outside any dump. */
#include "assembly.inc"

function _start
    .cfi_undefined rip
    call cfa_below_sp
    call cfa_near_zero
    xor %eax, %eax
    exit_with_result
end_function _start

function cfa_below_sp
    .cfi_def_cfa_offset -112
    nop
    .cfi_def_cfa_offset 8
    ret
end_function cfa_below_sp

function cfa_near_zero
    xor %eax, %eax
    .cfi_def_cfa rax, 8
    nop
    .cfi_def_cfa rsp, 8
    ret
end_function cfa_near_zero
