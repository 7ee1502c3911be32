/*
 * Calls that are made of a jump and a return address put in place by hand. The first returns, which proves its
 * frame. The second ends in a call that does not return, so only its own callee's frame is known.
 *
 * @stack leaf returns by_hand main
 * @stack exits never_returns <end>
 * @unjudged-in never_returns exits
 */
#include "../rules/cases.inc"

/* The row for a return address is that of the byte before it, so the padding has the row of a call. */
.macro call_by_hand callee
#ifdef LINK_REGISTER
    address_of LINK_REGISTER, .Lafter_\callee
    jump_to \callee
#else
    address_of SCRATCH0, .Lafter_\callee
    push SCRATCH0
    .cfi_adjust_cfa_offset WORD
    jump_to \callee
    .cfi_adjust_cfa_offset -WORD
#endif
    nop
.Lafter_\callee:
.endm

main_calls by_hand

begin_case by_hand
    call_by_hand returns
    call_by_hand never_returns
end_case by_hand

begin_case returns
    call_to leaf
end_case returns

begin_case never_returns
    call_to exits
end_function never_returns

/* Whoever reads on past the end of never_returns finds a return here, and a wrong caller. */
function neighbour
    top_offset 48
    close_frame
    return_to_caller
end_function neighbour

begin_case exits
    save_register SAVED0, 2
    set_constant RESULT, 0
    exit_with_result
end_function exits
