/*
 * Code that misleads whoever reads it for a row. Each frame holds a decoy: an address that follows a call.
 *
 * @stack leaf swaps_slots main
 * @stack leaf may_not_return main
 * @stack takes_arguments called_by_hand main
 * @stack exits runs_into_neighbour main
 * @cause no-cfi
 */
#include "../rules/cases.inc"

/* As open_frame and close_frame, without CFI. */
.macro open size
    add_constant STACK_POINTER, STACK_POINTER, (ENTRY_CFA_OFFSET-\size)
#ifdef LINK_REGISTER
    store_word LINK_REGISTER, STACK_POINTER, (\size-WORD)
#endif
.endm

.macro close size
#ifdef LINK_REGISTER
    load_word LINK_REGISTER, STACK_POINTER, (\size-WORD)
#endif
    add_constant STACK_POINTER, STACK_POINTER, (\size-ENTRY_CFA_OFFSET)
    return_to_caller
.endm

.macro plant_decoy offset
    address_of SCRATCH0, decoy
    store_word SCRATCH0, STACK_POINTER, (\offset)
.endm

begin_case main
    call_to swaps_slots
decoy:
    call_to may_not_return
    address_of SCRATCH0, .Lreturned
#ifdef LINK_REGISTER
    copy_register LINK_REGISTER, SCRATCH0
    jump_to called_by_hand
#else
    push SCRATCH0
    .cfi_adjust_cfa_offset WORD
    jump_to called_by_hand
    .cfi_adjust_cfa_offset -WORD
#endif
    .fill 8, 1, 0
.Lreturned:
    call_to runs_into_neighbour
end_function main

function leaf
    return_to_caller
end_function leaf

/* A saved register moves to another slot, by way of a scratch register that a call then clobbers. */
function_without_cfi swaps_slots
    open 48
    store_word SAVED0, STACK_POINTER, 0
    set_constant SAVED0, 1
    call_to leaf
    load_word SCRATCH0, STACK_POINTER, 0
    store_word SCRATCH0, STACK_POINTER, WORD
    load_word SAVED0, STACK_POINTER, WORD
    close 48
end_function_without_cfi swaps_slots

/* The path that crosses a call leads on into code for a smaller frame. */
function_without_cfi may_not_return
    open 48
    plant_decoy (32-WORD)
    call_to leaf
    jump_if_nonzero SCRATCH0, 1f
    call_to exits
    close 32
1:  close 48
end_function_without_cfi may_not_return

/* The CFI is right. The return address follows no call, and the code does not show what the callee pops. */
begin_case called_by_hand
    plant_decoy (32-WORD)
    add_constant STACK_POINTER, STACK_POINTER, -16
    .cfi_adjust_cfa_offset 16
    call_to takes_arguments
    .cfi_adjust_cfa_offset -16
end_case called_by_hand

function takes_arguments
#ifdef LINK_REGISTER
    add_constant STACK_POINTER, STACK_POINTER, 16
    top_offset -16
    .cfi_val_offset STACK_POINTER, -CFA_BIAS
    return_to_caller
#else
    ret $16
#endif
end_function takes_arguments

function_without_cfi runs_into_neighbour
    open 48
    plant_decoy (32-WORD)
    call_to exits
end_function_without_cfi runs_into_neighbour

function_without_cfi neighbour
    close 32
end_function_without_cfi neighbour

begin_case exits
    save_register SAVED0, 2
    set_constant RESULT, 0
    exit_with_result
end_function exits
