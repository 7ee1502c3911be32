/*
 * The callee pops its arguments, so the row at the return address has another CFA than the row of the call.
 *
 * @architectures i386 x86_64
 * @stack leaf pops_arguments pushes_arguments main
 * @shows objdump --disassemble=pops_arguments "ret +.0x10"
 * @clean
 */
#include "../rules/cases.inc"

main_calls pushes_arguments

begin_case pushes_arguments
    .rept 16 / WORD
    push $0x1234
    .cfi_adjust_cfa_offset WORD
    .endr
    call pops_arguments
    .cfi_adjust_cfa_offset -16
    call leaf
end_case pushes_arguments

begin_case pops_arguments
    call leaf
    close_frame
    ret $16
end_function pops_arguments
