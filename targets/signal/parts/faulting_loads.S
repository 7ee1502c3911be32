/* The loads of ../exact_pc.c. */
#include "assembly.inc"

.macro loader name, callee
function \name
    address_of SCRATCH1, \callee
    jump_to load_with
end_function \name
.endm

loader load_at_first_instruction, at_first_instruction
loader load_after_prologue, after_prologue
loader load_in_frameless_leaf, in_frameless_leaf

function load_with
    open_frame 32
    address_of SCRATCH0, guarded
    call_register SCRATCH1
    close_frame
    return_to_caller
end_function load_with

/* Never called. It ends with its frame open, so its last row is wrong for the function that follows. */
function neighbour
    open_frame 64
    call_to neighbour
end_function neighbour

function at_first_instruction
    load_word RESULT, SCRATCH0, 0
    return_to_caller
end_function at_first_instruction

function after_prologue
    add_constant STACK_POINTER, STACK_POINTER, -48
    .cfi_adjust_cfa_offset 48
    load_word RESULT, SCRATCH0, 0
    add_constant STACK_POINTER, STACK_POINTER, 48
    .cfi_adjust_cfa_offset -48
    return_to_caller
end_function after_prologue

function in_frameless_leaf
    set_constant SCRATCH1, 1
    load_word RESULT, SCRATCH0, 0
    return_to_caller
end_function in_frameless_leaf
