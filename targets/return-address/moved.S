/*
 * A function moves its frame, with its return address, into its caller's or further down, as libffi does. It
 * then calls, jumps within itself, and returns with another SP. The caller does not count on SP.
 *
 * @stack leaf moves_up anchored main
 * @stack leaf moves_down anchored main
 * @clean
 */
#include "../rules/cases.inc"

main_calls anchored

begin_case anchored
    save_register FRAME_POINTER, 2
    copy_register FRAME_POINTER, STACK_POINTER
    .cfi_def_cfa_register FRAME_POINTER
    add_constant STACK_POINTER, STACK_POINTER, -128
    call_to moves_up
    call_to moves_down
    copy_register STACK_POINTER, FRAME_POINTER
    .cfi_def_cfa_register STACK_POINTER
    restore_register FRAME_POINTER, 2
end_case anchored

.macro mover name, distance
function \name
#ifndef LINK_REGISTER
    load_word SCRATCH0, STACK_POINTER, 0
    store_word SCRATCH0, STACK_POINTER, \distance
#endif
    add_constant STACK_POINTER, STACK_POINTER, \distance
    address_of SCRATCH0, .L\name
    jump_register SCRATCH0
.L\name:
    open_frame 48
    call_to leaf
    close_frame
    return_to_caller
end_function \name
.endm

mover moves_up, 64
mover moves_down, -64
